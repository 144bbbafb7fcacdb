//! Runs programs in a child process, so that one that crashes or hangs can be shrunk like any other.

use std::io::{self, Read, Write};
use std::process::{self, Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, thread};

use cotick_programs::{Agreement, Problem, Program};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The argument that makes this binary a worker.
pub const FLAG: &str = "--worker";

#[derive(Default)]
pub struct Worker(Option<Child>);

impl Worker {
    /// A program that takes longer than `patience` counts as hanging.
    pub fn compare(&mut self, program: &Program, patience: Duration) -> Result<Agreement, Problem> {
        let child = self.0.get_or_insert_with(|| {
            let mut command = Command::new(env::current_exe().expect("this binary has a path"));
            command
                .arg(FLAG)
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped());
            command.spawn().expect("a worker starts")
        });
        let (input, output) = child
            .stdin
            .as_mut()
            .zip(child.stdout.as_mut())
            .expect("both are piped");
        let answer = send(input, &(program, patience)).and_then(|()| receive(output));
        if let Ok(Ok(agreement)) = answer {
            return Ok(agreement);
        }
        // After a failure its memory is not to be trusted. It ends as its input is closed.
        let ending = self
            .0
            .take()
            .expect("it was started")
            .wait_with_output()
            .expect("a worker ends");
        answer.unwrap_or_else(|_| {
            Err(Problem {
                kind: format!("the process ends with {}", ending.status),
                details: String::from_utf8_lossy(&ending.stderr).into(),
            })
        })
    }
}

/// Answers each program on the standard input, until that is closed.
pub fn serve() -> bool {
    while let Ok((program, patience)) = receive(&mut io::stdin()) {
        let (_is_running, has_ended) = mpsc::channel::<()>();
        thread::spawn(move || {
            if has_ended.recv_timeout(patience) == Err(RecvTimeoutError::Timeout) {
                eprintln!("the program hangs");
                process::exit(3);
            }
        });
        send(&mut io::stdout(), &cotick_programs::compare(&program)).expect("the parent listens");
    }
    true
}

fn send(pipe: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_extend(message, Vec::new()).expect("a message can be encoded");
    pipe.write_all(&[&bytes.len().to_ne_bytes(), &bytes[..]].concat())?;
    pipe.flush()
}

fn receive<T: DeserializeOwned>(pipe: &mut impl Read) -> io::Result<T> {
    let mut length = [0; size_of::<usize>()];
    pipe.read_exact(&mut length)?;
    let mut bytes = vec![0; usize::from_ne_bytes(length)];
    pipe.read_exact(&mut bytes)?;
    Ok(postcard::from_bytes(&bytes).expect("a message can be decoded"))
}
