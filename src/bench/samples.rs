//! Repeated timings, and statistics that one disturbed run does not move.

use serde::ser::{Serialize, SerializeStruct, Serializer};

/// One value for each round.
#[derive(Clone, Default)]
pub struct Samples(pub Vec<f64>);

impl Samples {
    pub fn median(&self) -> Option<f64> {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        Some((sorted.get(sorted.len() / 2)? + sorted[(sorted.len() - 1) / 2]) / 2.0)
    }

    /// The median distance from the median, as a share of it.
    pub fn spread(&self) -> Option<f64> {
        let median = self.median()?;
        Self(self.0.iter().map(|sample| (sample / median - 1.0).abs()).collect()).median()
    }

    /// The median of the ratios round by round, which cancels a drift in the machine's speed.
    pub fn ratio_to(&self, other: &Self) -> Option<f64> {
        Self(self.0.iter().zip(&other.0).map(|(own, other)| own / other).collect()).median()
    }
}

impl Serialize for Samples {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Samples", 3)?;
        fields.serialize_field("median_seconds", &self.median())?;
        fields.serialize_field("spread", &self.spread())?;
        fields.serialize_field("samples", &self.0)?;
        fields.end()
    }
}

#[test]
fn one_slow_round_changes_little() {
    let samples = Samples(vec![4.0, 90.0, 5.0, 3.0, 4.0]);
    assert_eq!((samples.median(), samples.spread()), (Some(4.0), Some(0.25)));
    assert_eq!(samples.ratio_to(&Samples(vec![2.0, 2.0, 2.0, 2.0])), Some(2.25));
    assert_eq!(Samples::default().median(), None);
}
