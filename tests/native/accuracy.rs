//! The presets' accuracy on bench/sentiment/everyday.tsv, which is model-written and kept out of
//! training. Every build gives the same bits, so the bounds lie close to the measured values. Move
//! them when a preset is trained again.

use crate::label_support::*;
use crate::pack_support::*;

struct Bounds {
    least_accuracy: f64,
    /// The mean log loss rises with doubt and with false certainty, even if no label changes.
    most_loss: f64,
}

#[track_caller]
fn assert_within(model: &str, rows: &[(&str, &str)], Bounds { least_accuracy, most_loss }: Bounds) {
    let emotions = label_rows(&mut open(&cached(model)).unwrap(), rows, |_| ());
    let (mut right, mut total_loss) = (0, 0.0);
    for (emotion, &(_, expected)) in emotions.iter().zip(rows) {
        right += usize::from(emotion.label == expected);
        total_loss -= share_of(emotion, expected).ln();
    }
    let [accuracy, loss] = [right as f64, total_loss].map(|sum| sum / rows.len() as f64);
    assert!(
        accuracy >= least_accuracy && loss <= most_loss,
        "{model}: accuracy {accuracy:.4} (at least {least_accuracy}), mean log loss {loss:.4} (at most {most_loss})"
    );
}

#[test]
fn emo_mini_keeps_its_accuracy() {
    assert_within(EMO_MINI, &everyday(), Bounds { least_accuracy: 0.87, most_loss: 0.4 });
}

/// It is far slower, so it gets every other row. Those hold each label and language too.
#[test]
fn granite_keeps_its_accuracy() {
    let rows = Vec::from_iter(everyday().into_iter().step_by(2));
    assert_within(GRANITE, &rows, Bounds { least_accuracy: 0.8, most_loss: 0.55 });
}
