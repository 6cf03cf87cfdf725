//! Defaults, ranges, maps and the host's services.

use crate::model::Order;

/// Orders
#[toolyard_sdk::tools]
pub mod tools {
    use std::collections::{BTreeMap, HashMap};

    use toolyard_sdk::{answer, http};

    use super::*;

    /// Gives the order back as the tool got it.
    #[tool(effect = "read")]
    pub fn review(order: crate::model::Order) -> Order {
        assert!(!order.checked);
        order
    }

    /// Multiplies each value.
    ///
    /// @default factor 2
    /// @range factor 0.5 *
    /// @default values {"one": 1}
    #[tool(effect = "read")]
    pub fn scale(values: &BTreeMap<String, f64>, factor: f64) -> HashMap<String, f64> {
        values.iter().map(|(key, value)| (key.clone(), value * factor)).collect()
    }

    /// @needs net 127.0.0.1
    /// @needs secret shop
    #[tool]
    pub fn send(url: &str) -> Result<String, http::Error> {
        answer::progress(1.0, Some(2.0), Some("sending"));
        Ok(http::post(url).body("order").send()?.text().into_owned())
    }

    mod inner {
        pub(super) struct Line(pub u8);

        /// Takes a type that has the name of another.
        #[tool(effect = "read")]
        pub(super) fn next(line: Line, _other: Option<crate::model::Line>) -> u8 {
            line.0 + 1
        }
    }
}

#[cfg(test)]
mod tests {
    use toolyard_sdk::testing::{self, Reply, Report};

    use super::tools::send;

    #[test]
    fn a_tool_that_uses_the_host_runs_against_its_stand_in() {
        assert!(send("http://shop/").unwrap_err().to_string().contains("answer_requests"));
        testing::take_reports();
        testing::answer_requests(|request| match &*request.url {
            "http://shop/" => Ok(Reply::new(307, "").header("Location", "/new")),
            url => Ok(Reply::new(200, [url.as_bytes(), b" ", &request.body].concat())),
        });
        assert_eq!(send("http://shop/").unwrap(), "http://shop/new order");
        let progress =
            Report::Progress { done: 1.0, total: Some(2.0), message: Some("sending".into()) };
        assert_eq!(testing::take_reports(), [progress]);
    }

    #[test]
    #[should_panic = "only in a built plugin"]
    fn what_has_no_stand_in_fails_one_test_alone() {
        _ = toolyard_sdk::camera::capture();
    }
}
