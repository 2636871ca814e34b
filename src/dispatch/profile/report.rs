//! The profile as a table and as JSON.

use super::rows::{Location, Row};
use super::tally::{Shape, Sums};
use crate::host::report::note;
use serde_json::json;
use std::time::Duration;

pub struct Report {
    pub process: u32,
    pub rank: Option<usize>,
    /// From the start of the process to now.
    pub run: Duration,
    /// That called MATMUL.
    pub threads: usize,
    /// The most that one of them spent in it.
    pub busiest: Duration,
    pub rows: Vec<Row>,
}

impl Report {
    fn total(&self) -> Sums {
        (self.rows.iter()).fold(Sums::default(), |total, row| total.plus(row.sums))
    }

    /// Threads overlap, so their sum could exceed the run.
    fn share(&self) -> f64 {
        let seconds = match self.threads {
            1 => self.total().seconds(),
            _ => self.busiest.as_secs_f64(),
        };
        (seconds / self.run.as_secs_f64()).min(1.0)
    }

    pub fn to_json(&self) -> String {
        let site = |row: &Row| {
            let (Row { location, sums, .. }, ((m, k, n), members)) = (row, row.shape);
            json!({
                "file": location.file, "line": location.line, "function": location.function,
                "address": location.address.map(|address| format!("{address:#x}")),
                "calls": sums.calls, "types": row.types, "shape": {"m": m, "k": k, "n": n},
                "batch": members, "route": row.route, "reason": row.reason,
                "seconds": sums.seconds(), "gflops": sums.gflops(),
            })
        };
        let (total, sites) = (self.total(), Vec::from_iter(self.rows.iter().map(site)));
        let profile = json!({
            "format": 1, "pid": self.process, "rank": self.rank, "sites": sites,
            "total": {
                "calls": total.calls, "seconds": total.seconds(), "gflops": total.gflops(),
                "threads": self.threads, "run_seconds": self.run.as_secs_f64(), "share": self.share(),
            },
        });
        format!("{profile:#}\n")
    }

    pub fn print(&self) {
        let rank = self.rank.map(|rank| format!(", MPI rank {rank}"));
        note!(
            "profile of process {}{}",
            self.process,
            rank.unwrap_or_default()
        );
        note!(
            "{:>11} {:>11} {:>8}  {:14} {:25} {:17} site",
            "seconds",
            "calls",
            "GFLOP/s",
            "route",
            "types",
            "typical m x k x n"
        );
        for row in &self.rows {
            let (figures, route) = (figures(row.sums), row.route);
            let (types, shape) = (row.types.join(" x "), shape(row.shape));
            note!(
                "{figures}  {route:14} {types:25} {shape:17} {}",
                site(&row.location)
            );
        }
        let whose = match self.threads {
            1 => String::new(),
            threads => format!(", on the busiest of {threads} calling threads"),
        };
        note!(
            "{}  total: {:.1}% of the run's {:.2} s{whose}",
            figures(self.total()),
            100.0 * self.share(),
            self.run.as_secs_f64()
        );
    }
}

fn figures(sums: Sums) -> String {
    format!(
        "{:11.6} {:11} {:8.2}",
        sums.seconds(),
        sums.calls,
        sums.gflops()
    )
}

fn shape(((m, k, n), members): Shape) -> String {
    match members {
        1 => format!("{m}x{k}x{n}"),
        _ => format!("{members} of {m}x{k}x{n}"),
    }
}

fn site(location: &Location) -> String {
    let file = location.file.escape_debug();
    match (location.address, &location.function) {
        (None, _) => format!("{file}:{}", location.line),
        (Some(address), None) => format!("{file}+{address:#x}"),
        (Some(address), Some(name)) => format!("{} ({file}+{address:#x})", name.escape_debug()),
    }
}
