//! The presets' accuracy on rows in bench/sentiment, which are model-labelled and kept out of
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
fn assert_within(model: &str, rows: &[(&str, &str)], labels: &[&str], bounds: Bounds) {
    let Bounds { least_accuracy, most_loss } = bounds;
    let mut engine = open(&cached(model)).unwrap();
    let emotions = label_rows(&mut engine, rows, |options| options.labels = names(labels));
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
    assert_within(EMO_MINI, &everyday(), &THREE, Bounds { least_accuracy: 0.87, most_loss: 0.4 });
}

/// It is far slower, so it gets every other row. Those hold each label and language too.
#[test]
fn granite_keeps_its_accuracy() {
    let rows = Vec::from_iter(everyday().into_iter().step_by(2));
    assert_within(GRANITE, &rows, &THREE, Bounds { least_accuracy: 0.8, most_loss: 0.55 });
}

/// A caller's own labels take another path than sentiment. Half of the rows are Chinese.
#[test]
fn granite_keeps_its_accuracy_on_labels_that_it_has_no_head_for() {
    let rows = rows_of(include_str!("../../bench/sentiment/topics.tsv"));
    let labels = ["sport", "cooking", "money", "travel"];
    assert_within(GRANITE, &rows, &labels, Bounds { least_accuracy: 0.9, most_loss: 0.28 });
}
