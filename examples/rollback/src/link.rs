//! A connection with lag, between two sockets of this process.
//!
//! ggrs's own socket listens on every interface, and cannot tell which port it was given.

use std::collections::VecDeque;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};

use ggrs::{Message, NonBlockingSocket};

pub struct Link {
    socket: UdpSocket,
    pub peer: SocketAddr,
    /// What each of the last few polls received. Lag is counted in polls, and not in real time, so
    /// that a busy machine rolls back as much as an idle one.
    in_flight: VecDeque<Vec<(SocketAddr, Message)>>,
}

impl Link {
    /// Each end gets its messages this many polls late.
    pub fn pair(lags: [usize; 2]) -> io::Result<[Self; 2]> {
        let bind = || UdpSocket::bind((Ipv4Addr::LOCALHOST, 0));
        let (left, right) = (bind()?, bind()?);
        let (to_left, to_right) = (left.local_addr()?, right.local_addr()?);
        Ok([
            Self::new(left, to_right, lags[0])?,
            Self::new(right, to_left, lags[1])?,
        ])
    }

    fn new(socket: UdpSocket, peer: SocketAddr, lag: usize) -> io::Result<Self> {
        socket.connect(peer)?;
        socket.set_nonblocking(true)?;
        Ok(Self {
            socket,
            peer,
            in_flight: vec![Vec::new(); lag].into(),
        })
    }
}

impl NonBlockingSocket<SocketAddr> for Link {
    fn send_to(&mut self, message: &Message, _: &SocketAddr) {
        let packet = bincode::serialize(message).expect("a message is plain data");
        // ggrs sends again what was lost.
        let _ = self.socket.send(&packet);
    }

    fn receive_all_messages(&mut self) -> Vec<(SocketAddr, Message)> {
        let (mut packet, mut arrived) = ([0; 4096], Vec::new());
        while let Ok(length) = self.socket.recv(&mut packet) {
            let message = bincode::deserialize(&packet[..length]).ok();
            arrived.extend(message.map(|message| (self.peer, message)));
        }
        self.in_flight.push_back(arrived);
        self.in_flight.pop_front().unwrap_or_default()
    }
}
