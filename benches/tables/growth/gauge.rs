//! What a case measures with.

use crate::harness::counting;
use crate::harness::meter::measured;
use crate::harness::table::Sample;

/// Weighs all that is allocated after it was started.
pub struct Gauge {
    /// Those made by the work that was counted.
    allocations: u64,
}

impl Gauge {
    pub fn start() -> Self {
        counting::start();
        Self { allocations: 0 }
    }

    /// Counts the instructions of one piece of work.
    pub fn count(&mut self, work: impl FnOnce()) {
        let (before, mut work) = (counting::calls(), Some(work));
        measured(&mut || work.take().into_iter().for_each(|work| work()));
        self.allocations += counting::calls() - before;
    }

    pub fn read(self, units: u32) -> Sample {
        Sample {
            units: units.into(),
            bytes: counting::bytes() as f64,
            allocations: self.allocations,
            ..Sample::default()
        }
    }
}
