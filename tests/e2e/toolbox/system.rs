//! `get_system_stats` and `top_processes`.

use serde_json::{Value, json};

use super::Toolbox;

#[tokio::test]
async fn the_stats_are_this_machines() {
    let stats = Toolbox::new().await.json("get_system_stats", json!({})).await;
    let (total, used) = (&stats["memory_bytes"]["total"], &stats["memory_bytes"]["used"]);
    assert!((1..=total.as_u64().unwrap()).contains(&used.as_u64().unwrap()), "{stats}");
    assert!((0.0..=100.0).contains(&stats["cpu_percent"].as_f64().unwrap()), "{stats}");
    let usable = std::thread::available_parallelism().unwrap().get() as u64;
    assert!(stats["cpu_count"].as_u64().unwrap() >= usable);
    if cfg!(target_os = "linux") {
        let kernel = std::fs::read_to_string("/proc/meminfo").unwrap();
        let kibibytes: u64 = kernel.split_whitespace().nth(1).unwrap().parse().unwrap();
        assert_eq!(*total, kibibytes * 1024);
    }
}

#[tokio::test]
async fn processes_are_ranked_and_show_no_more_than_their_name() {
    let toolbox = Toolbox::new().await;
    for (measure, field) in [("cpu", "cpu_percent"), ("memory", "memory_bytes")] {
        let ranking =
            toolbox.json("top_processes", json!({ "count": 200, "sort_by": measure })).await;
        let processes = ranking["processes"].as_array().unwrap();
        assert!(processes.iter().map(|process| process[field].as_f64().unwrap()).rev().is_sorted());
        if measure == "memory" {
            let own =
                processes.iter().find(|process| process["pid"] == std::process::id()).unwrap();
            assert!(own["name"].as_str().unwrap().starts_with("e2e"), "{own}");
            let fields = Vec::from_iter(own.as_object().unwrap().keys());
            assert_eq!(fields, ["pid", "name", "cpu_percent", "memory_bytes"]);
        }
    }
    let one: Value = toolbox.json("top_processes", json!({ "count": 1 })).await;
    assert_eq!(one["processes"].as_array().unwrap().len(), 1);
}
