//! The JSON profile, with which a test proves the routes that its products took.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

#[derive(Debug)]
pub struct Profile {
    pub pid: u64,
    pub rank: Option<u64>,
    pub total: Total,
    pub sites: Vec<Site>,
}

#[derive(Debug)]
pub struct Total {
    pub calls: u64,
    pub seconds: f64,
    pub threads: u64,
    pub run_seconds: f64,
    pub share: f64,
}

#[derive(Debug)]
pub struct Site {
    pub file: String,
    pub line: u64,
    pub function: Option<String>,
    pub calls: u64,
    pub types: [String; 2],
    /// m, k and n.
    pub shape: [u64; 3],
    pub route: String,
    pub reason: String,
    pub seconds: f64,
    pub gflops: f64,
}

impl Profile {
    pub fn read(path: &Path) -> Self {
        let text = std::fs::read_to_string(path).unwrap();
        let json: Value = serde_json::from_str(&text).unwrap_or_else(|e| panic!("{e}:\n{text}"));
        assert_eq!(json["format"], 1);
        let sites = json["sites"].as_array().unwrap();
        let total = &json["total"];
        Self {
            rank: json["rank"].as_u64(),
            total: Total {
                calls: total["calls"].as_u64().unwrap(),
                seconds: total["seconds"].as_f64().unwrap(),
                threads: total["threads"].as_u64().unwrap(),
                run_seconds: total["run_seconds"].as_f64().unwrap(),
                share: total["share"].as_f64().unwrap(),
            },
            pid: json["pid"].as_u64().unwrap(),
            sites: sites.iter().map(Site::from_json).collect(),
        }
    }

    pub fn routes(&self) -> BTreeSet<&str> {
        self.sites.iter().map(|site| site.route.as_str()).collect()
    }

    pub fn calls(&self) -> u64 {
        self.sites.iter().map(|site| site.calls).sum()
    }
}

impl Site {
    fn from_json(site: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        Self {
            file: text(&site["file"]),
            line: site["line"].as_u64().unwrap(),
            function: site["function"].as_str().map(String::from),
            calls: site["calls"].as_u64().unwrap(),
            types: [0, 1].map(|operand| text(&site["types"][operand])),
            shape: ["m", "k", "n"].map(|extent| site["shape"][extent].as_u64().unwrap()),
            route: text(&site["route"]),
            reason: text(&site["reason"]),
            seconds: site["seconds"].as_f64().unwrap(),
            gflops: site["gflops"].as_f64().unwrap(),
        }
    }
}
