//! Counters in Prometheus's text format. No label holds a world or an agent, so their number is fixed.

use std::collections::BTreeMap;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use sameworld_core::verdict::Decision;

use crate::{App, limits};

pub const MEDIA_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";
const BUCKET_SECONDS: [f64; 12] =
    [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0];

#[derive(Default)]
pub struct Metrics(Mutex<Counts>);

#[derive(Clone, Default)]
struct Counts {
    requests: BTreeMap<(&'static str, u16), u64>,
    verdicts: BTreeMap<Decision, u64>,
    /// Each counts all that took at most that long.
    buckets: [u64; BUCKET_SECONDS.len()],
    time: Duration,
}

impl Metrics {
    pub fn count(&self, operation: &'static str, status: u16, verdict: Option<Decision>, time: Duration) {
        let mut counts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *counts.requests.entry((operation, status)).or_default() += 1;
        verdict.into_iter().for_each(|verdict| *counts.verdicts.entry(verdict).or_default() += 1);
        for (count, bound) in counts.buckets.iter_mut().zip(BUCKET_SECONDS) {
            *count += u64::from(time.as_secs_f64() <= bound);
        }
        counts.time += time;
    }

    pub(crate) fn render(&self, app: &App) -> String {
        let Counts { requests, verdicts, buckets, time } =
            self.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let (total, load) = (requests.values().sum::<u64>(), app.hub.load());
        let requests = requests.iter().map(|((operation, status), count)| {
            format!("{{operation=\"{operation}\",status=\"{status}\"}} {count}")
        });
        let verdicts =
            Decision::ALL.iter().map(|it| format!("{{verdict=\"{it}\"}} {}", verdicts.get(it).unwrap_or(&0)));
        let times = BUCKET_SECONDS
            .iter()
            .zip(buckets)
            .map(|(bound, count)| format!("_bucket{{le=\"{bound}\"}} {count}"));
        let times = times.chain([
            format!("_bucket{{le=\"+Inf\"}} {total}"),
            format!("_sum {}", time.as_secs_f64()),
            format!("_count {total}"),
        ]);
        let mut text = family("requests_total", "counter", "Requests that were answered.", requests);
        text += &family("verdicts_total", "counter", "Verdicts of the gate.", verdicts);
        text +=
            &family("request_duration_seconds", "histogram", "From a request's head to its answer's.", times);
        let [groups, grouped] = [&load.groups, &load.grouped].map(|count| count.load(Relaxed));
        let streams = limits::STREAMS - app.streams.available_permits();
        for (name, kind, help, value) in [
            ("groups_total", "counter", "Transactions of the store.", groups),
            ("grouped_operations_total", "counter", "Operations that shared them.", grouped),
            ("waiting_operations", "gauge", "Taken and not answered yet.", load.waiting.load(Relaxed) as u64),
            ("streams", "gauge", "Open event streams.", streams as u64),
            ("dropped_log_lines_total", "counter", "Lost to a slow reader.", app.journal.dropped()),
        ] {
            text += &family(name, kind, help, [format!(" {value}")]);
        }
        text
    }
}

/// Each sample is what follows the name on its line.
fn family(name: &str, kind: &str, help: &str, samples: impl IntoIterator<Item = String>) -> String {
    let head = format!("# HELP sameworld_{name} {help}\n# TYPE sameworld_{name} {kind}\n");
    samples.into_iter().fold(head, |text, sample| format!("{text}sameworld_{name}{sample}\n"))
}
