//! A body as a tree of fields. An edit leaves it one that decodes, with every length made good.

use std::sync::LazyLock;

use super::format::{BODY, Shape};

pub static IS_SHOWN: LazyLock<bool> = LazyLock::new(|| std::env::var_os("SHOW_SAVE").is_some());

/// A scheduler cannot be saved once a count reaches one of these: that of tasks, and any other.
const LIMITS: [u64; 2] = [1 << 47, 1 << 61];

#[derive(Clone)]
pub struct Field {
    shape: &'static Shape,
    /// Its value, its bits, or which variant it is.
    number: u64,
    bytes: Vec<u8>,
    parts: Vec<Field>,
}

impl Field {
    pub fn of_body(mut body: &[u8]) -> Self {
        Self::read(&BODY, &mut body)
    }

    /// Past the end every byte is zero, so no bytes give the least value of a shape.
    fn read(shape: &'static Shape, rest: &mut &[u8]) -> Self {
        let (mut number, mut bytes, mut parts) = (0, Vec::new(), Vec::new());
        match shape {
            Shape::Number => number = read_number(rest),
            Shape::Byte | Shape::F32 | Shape::F64 => {
                let bytes = take(rest, width(shape)).iter().rev();
                number = bytes.fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            }
            Shape::Bytes => bytes = read_bytes(rest).to_vec(),
            // A timer has no journal, and nothing reads what stands in its place.
            Shape::Nested(inner) => match read_bytes(rest) {
                [] => {}
                mut nested => parts.push(Self::read(inner, &mut nested)),
            },
            Shape::List(item) => {
                let count = read_number(rest).min(rest.len() as u64);
                parts.extend((0..count).map(|_| Self::read(item, rest)));
            }
            Shape::Later(inner) => parts.push(Self::read(inner, rest)),
            Shape::All(shapes) => parts.extend(shapes.iter().map(|it| Self::read(it, rest))),
            Shape::OneOf(shapes) => {
                number = read_number(rest) % shapes.len() as u64;
                parts.push(Self::read(&shapes[number as usize], rest));
            }
        }
        Self {
            shape,
            number,
            bytes,
            parts,
        }
    }

    pub fn to_bytes(&self, format: u8) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(format, &mut bytes);
        bytes
    }

    fn write(&self, format: u8, out: &mut Vec<u8>) {
        match self.shape {
            Shape::Later(_) if format == 1 => return,
            Shape::Number | Shape::OneOf(_) => write_number(self.number, out),
            Shape::Byte | Shape::F32 | Shape::F64 => {
                out.extend(&self.number.to_le_bytes()[..width(self.shape)]);
            }
            Shape::Bytes => write_bytes(&self.bytes, out),
            Shape::Nested(_) => {
                return write_bytes(
                    &self.parts.first().map_or(vec![], |it| it.to_bytes(format)),
                    out,
                );
            }
            Shape::List(_) => write_number(self.parts.len() as u64, out),
            Shape::All(_) | Shape::Later(_) => {}
        }
        self.parts.iter().for_each(|part| part.write(format, out));
    }

    /// Whether a count is so high that a few more ticks may take it to where it cannot be saved.
    pub fn is_near_a_limit(&self) -> bool {
        let is_near = |limit: &u64| (limit - (1 << 20)..*limit).contains(&self.number);
        (matches!(self.shape, Shape::Number) && LIMITS.iter().any(is_near))
            || self.parts.iter().any(Self::is_near_a_limit)
    }

    /// Lists itself and all inside it that can be edited.
    fn list<'a>(&'a self, fields: &mut Vec<&'a Self>) {
        if !matches!(self.shape, Shape::All([])) {
            fields.push(self);
        }
        self.parts.iter().for_each(|part| part.list(fields));
    }

    /// Finds a field by its place in that list.
    fn nth(&mut self, place: &mut usize) -> Option<&mut Self> {
        if !matches!(self.shape, Shape::All([])) {
            if *place == 0 {
                return Some(self);
            }
            *place -= 1;
        }
        self.parts.iter_mut().find_map(|part| part.nth(place))
    }

    pub fn edit(&mut self, [low, high, how, value]: [u8; 4]) {
        let mut fields = Vec::new();
        self.list(&mut fields);
        let place = usize::from(u16::from_le_bytes([low, high])) % fields.len();
        let mut new = fields[place].clone();
        if how >= 208
            || matches!(
                new.shape,
                Shape::All(_) | Shape::Nested(_) | Shape::Later(_)
            )
        {
            fields.retain(|field| field.shape == new.shape);
            new = fields[usize::from(value) * fields.len() / 256].clone();
        } else {
            new.change(how, value);
        }
        let field = self.nth(&mut { place }).expect("it was listed");
        if *IS_SHOWN {
            eprintln!("field {place}: {field:?}\n  becomes {new:?}");
        }
        *field = new;
    }

    fn change(&mut self, how: u8, value: u8) {
        let (choice, place) = (usize::from(value), usize::from(how / 4));
        match self.shape {
            Shape::Byte => self.number = value.into(),
            Shape::Number => self.number = changed(self.number, how, value),
            Shape::F32 => self.number = (fraction(value) as f32).to_bits().into(),
            Shape::F64 => self.number = fraction(value).to_bits(),
            Shape::Bytes => change_bytes(&mut self.bytes, how, value),
            Shape::OneOf(shapes) => {
                let (old, new) = (self.number as usize, choice % shapes.len());
                if shapes[old] != shapes[new] {
                    self.parts = vec![Self::read(&shapes[new], &mut &[how % 4; 3][..])];
                }
                self.number = new as u64;
            }
            Shape::List(item) => match (self.parts.len(), how % 4) {
                (0, _) | (_, 0) => self.parts.push(Self::read(item, &mut &[value % 4; 3][..])),
                (count, 1) => _ = self.parts.remove(choice % count),
                (count, 2) => self.parts.swap(choice % count, place % count),
                (count, _) => {
                    let copy = self.parts[choice % count].clone();
                    self.parts.insert(place % (count + 1), copy);
                }
            },
            Shape::All(_) | Shape::Nested(_) | Shape::Later(_) => {}
        }
    }
}

impl std::fmt::Debug for Field {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.shape {
            Shape::Byte | Shape::Number => write!(f, "{}", self.number),
            Shape::F32 => write!(f, "{:?}", f32::from_bits(self.number as u32)),
            Shape::F64 => write!(f, "{:?}", f64::from_bits(self.number)),
            Shape::Bytes => write!(f, "\"{}\"", self.bytes.escape_ascii()),
            Shape::OneOf(_) => match &self.parts[0] {
                part if part.shape == &Shape::All(&[]) => write!(f, "#{}", self.number),
                part => write!(f, "#{}({part:?})", self.number),
            },
            _ => write!(f, "{:?}", self.parts),
        }
    }
}

/// Faults live at small numbers, beside the old one, and around powers of two.
fn changed(old: u64, how: u8, value: u8) -> u64 {
    let power = 1_u64.unbounded_shl([16, 31, 32, 46, 47, 60, 61, 63, 64][usize::from(value % 9)]);
    match how % 6 {
        0 => (value % 8).into(),
        1 => old.wrapping_add(1 + u64::from(value % 4)),
        2 => old.wrapping_sub(1 + u64::from(value % 4)),
        3 => u64::from(value) << (how / 6 * 2).min(56),
        _ => power.wrapping_sub((value / 8 % 4).into()),
    }
}

fn fraction(value: u8) -> f64 {
    let (most, least) = (f32::MAX.into(), f32::from_bits(1).into());
    let odd = [most, least, 1e-9, 1e9, 1.0 - f64::EPSILON, -0.0, f64::NAN];
    let plain = f64::from(value / 16) / 4.0;
    *odd.get(usize::from(value % 16)).unwrap_or(&plain)
}

/// A script's values are MessagePack.
fn change_bytes(bytes: &mut Vec<u8>, how: u8, value: u8) {
    let Some(at) = usize::from(how / 4).checked_rem(bytes.len()) else {
        return bytes.push(value);
    };
    match how % 4 {
        0 => bytes[at] = value,
        1 if value < 128 => bytes.insert(at, value),
        1 => _ = bytes.remove(at),
        2 => bytes.truncate(at),
        _ => {
            let old_width = match bytes[at] {
                tag @ 0xCC..=0xCF => 1 + (1 << (tag - 0xCC)),
                _ => 1,
            };
            let number = changed(0, 4, value).to_be_bytes();
            let end = bytes.len().min(at + old_width);
            bytes.splice(at..end, [0xCF].into_iter().chain(number));
        }
    }
}

fn width(shape: &Shape) -> usize {
    match shape {
        Shape::F64 => 8,
        Shape::F32 => 4,
        _ => 1,
    }
}

fn take<'a>(rest: &mut &'a [u8], count: usize) -> &'a [u8] {
    rest.split_off(..count.min(rest.len())).unwrap_or_default()
}

fn read_number(rest: &mut &[u8]) -> u64 {
    let count = 1 + rest.iter().take_while(|&&byte| byte >= 128).count();
    let bytes = take(rest, count).iter().rev();
    bytes.fold(0, |number, &byte| number << 7 | u64::from(byte & 127))
}

fn read_bytes<'a>(rest: &mut &'a [u8]) -> &'a [u8] {
    let count = read_number(rest);
    take(rest, count as usize)
}

fn write_number(mut number: u64, out: &mut Vec<u8>) {
    while number >= 128 {
        out.push(number as u8 | 128);
        number >>= 7;
    }
    out.push(number as u8);
}

fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    write_number(bytes.len() as u64, out);
    out.extend(bytes);
}
