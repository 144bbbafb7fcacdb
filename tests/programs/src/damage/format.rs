//! The grammar of a body.

use Shape::{All, Byte, Bytes, F32, F64, Later, List, Nested, Number, OneOf};

#[derive(Debug, PartialEq)]
pub enum Shape {
    Byte,
    Number,
    F32,
    F64,
    /// A length, and that many bytes: a name, a label or a script's value.
    Bytes,
    /// A length, and that many bytes, which have a shape of their own.
    Nested(&'static Shape),
    /// Format 1 lacks it.
    Later(&'static Shape),
    List(&'static Shape),
    All(&'static [Shape]),
    OneOf(&'static [Shape]),
}

macro_rules! maybe {
    ($shape:expr) => {
        OneOf(&[NIL, $shape])
    };
}

const NIL: Shape = All(&[]);
const FLAG: Shape = OneOf(&[NIL, NIL]);
const UNIT: Shape = FLAG;
const KIND: Shape = OneOf(&[NIL; 26]);
const KEY: Shape = All(&[Number, Number]);
const TARGET: Shape = OneOf(&[Number, Number, Number]);
const TIME: Shape = All(&[Number, Number, Number, F32, FLAG]);
const WHO: Shape = All(&[Number, Bytes, maybe!(Number), maybe!(Bytes)]);

pub const BODY: Shape = All(&[FORMAT_1, Later(&ADDITIONS)]);

const ADDITIONS: Shape = All(&[
    Number,
    List(&All(&[Number, Number])),
    List(&maybe!(All(&[Number, Number, Number]))),
]);

const FORMAT_1: Shape = All(&[
    All(&[Number, Number, Number, OneOf(&[NIL; 3])]),
    All(&[Number, Number, Number, Number]),
    List(&All(&[UNIT, Number, Number])),
    List(&CLOCK),
    List(&TASK),
    List(&All(&[TARGET, maybe!(F32)])),
    List(&CALL),
    List(&All(&[WHO, Bytes, Bytes])),
    List(&FAILURE),
]);

const CLOCK: Shape = All(&[Number, maybe!(Number), TIME, F64]);
const CONTROL: Shape = OneOf(&[NIL, FLAG, F32, FLAG]);
const CALL: Shape = OneOf(&[All(&[TARGET, CONTROL, Number]), Number]);
const RETRY: Shape = maybe!(All(&[UNIT, Number]));
const FAILURE: Shape = All(&[WHO, Bytes, Bytes, FLAG, Number, RETRY]);

const TASK: Shape = All(&[
    BIRTH,
    Byte,
    STANDING,
    Number,
    maybe!(EXTRAS),
    Nested(&JOURNAL),
    List(&All(&[KEY, KIND, HOLD])),
]);
const SCRIPT: Shape = maybe!(All(&[Bytes, Bytes]));
const BIRTH: Shape = All(&[
    Number,
    Bytes,
    Number,
    maybe!(Number),
    maybe!(Number),
    SCRIPT,
]);
const STANDING: Shape = OneOf(&[NIL, NIL, NIL, All(&[Number, Number])]);
const OWN_TIME: Shape = maybe!(All(&[TIME, Number]));
const EXTRAS: Shape = All(&[FLAG, FLAG, FLAG, OWN_TIME, maybe!(All(&[Number, Number]))]);

const DUE: Shape = OneOf(&[Number, Number, NIL]);
const DEADLINE: Shape = All(&[UNIT, DUE, Number, FLAG, OneOf(&[NIL; 3])]);
const TICKER: Shape = All(&[FLAG, FLAG]);
const HOLD: Shape = OneOf(&[
    DEADLINE,
    All(&[DEADLINE, TICKER]),
    TICKER,
    All(&[Number, Number]),
    Number,
    NIL,
    All(&[maybe!(TARGET), maybe!(F32), FLAG]),
    All(&[DEADLINE, TICKER, Number]),
    All(&[Number, Number]),
    All(&[Number, Number]),
    NIL,
    All(&[Number, Number, Number, FLAG]),
]);

const JOURNAL: Shape = All(&[
    FLAG,
    FLAG,
    List(&All(&[KEY, KIND, FLAG, EVENT])),
    List(&All(&[Number, Number])),
    List(&MEMORY),
    Later(&All(&[Bytes, List(&All(&[Number, FACT]))])),
]);
const FACT: Shape = OneOf(&[All(&[Bytes, FLAG]), Number, All(&[Number, Bytes]), Bytes]);
const EVENT: Shape = OneOf(&[
    Bytes,
    All(&[Bytes, Bytes]),
    NIL,
    All(&[Bytes, Number, Bytes, FLAG]),
    All(&[Bytes, Bytes]),
]);
const REMEMBERED: Shape = OneOf(&[Bytes, Bytes, NIL, All(&[Bytes, List(&Number)])]);
const MEMORY: Shape = All(&[Number, maybe!(Number), Number, Bytes, REMEMBERED]);
