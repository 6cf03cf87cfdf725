mod prices;

/// Shop
#[toolyard_sdk::tools]
mod shop {
    use std::collections::BTreeMap;
    use std::error::Error;

    use toolyard_sdk::WritableFile;

    use crate::prices;

    pub struct Quote {
        /// What each item comes to, in cents.
        pub lines: BTreeMap<String, i64>,
        /// Their sum, in cents.
        pub total: i64,
    }

    /// Prices an order, and writes the quote as CSV.
    ///
    /// - `items`: how many of each item
    /// - `output`: where to write the quote
    /// - `currency`: an ISO 4217 code
    /// - `discount`: in percent
    ///
    /// @default currency "EUR"
    /// @default discount 0
    /// @range discount 0 50
    #[tool(needs = "net 127.0.0.1", needs = "secret prices")]
    pub fn quote(
        items: BTreeMap<String, i64>,
        output: WritableFile,
        currency: &str,
        discount: i64,
    ) -> Result<Quote, Box<dyn Error>> {
        let prices = prices::fetch(currency)?;
        let mut sheet = csv::Writer::from_path(output)?;
        sheet.write_record(["item", "count", "cents"])?;
        let mut lines = BTreeMap::new();
        for (item, count) in items {
            let price = prices.get(&item).ok_or(format!("There is no price for {item}."))?;
            let cents = price * count * (100 - discount) / 100;
            sheet.write_record([&item, &count.to_string(), &cents.to_string()])?;
            lines.insert(item, cents);
        }
        sheet.flush()?;
        Ok(Quote { total: lines.values().sum(), lines })
    }
}

#[test]
fn takes_the_discount_off() {
    use toolyard_sdk::WritableFile;
    use toolyard_sdk::testing::{Reply, answer_requests};

    answer_requests(|_| Ok(Reply::new(200, r#"{"tea": 350}"#)));
    let path = std::env::temp_dir().join(format!("quote-{}.csv", std::process::id()));
    let quote = shop::quote([("tea".into(), 2)].into(), WritableFile::new(&path), "EUR", 10);
    assert_eq!(quote.unwrap().total, 630);
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "item,count,cents\ntea,2,630\n");
    std::fs::remove_file(path).unwrap();
}
