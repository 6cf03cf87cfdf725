//! A value that stays JSON text until it is needed.

use std::ops::Deref;
use std::sync::OnceLock;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

/// Deserialise only what was serialised after [`Self::survives`] held.
pub(crate) struct LazyJson<T> {
    text: Option<Box<RawValue>>,
    value: OnceLock<T>,
}

impl<T: Serialize + DeserializeOwned + PartialEq> LazyJson<T> {
    /// Whether it would be read back as it is.
    pub fn survives(&self) -> bool {
        let again = serde_json::to_string(self).and_then(|text| serde_json::from_str::<T>(&text));
        again.is_ok_and(|again| again == **self)
    }
}

impl<T> From<T> for LazyJson<T> {
    fn from(value: T) -> Self {
        Self { text: None, value: value.into() }
    }
}

impl<T: DeserializeOwned> Deref for LazyJson<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.get_or_init(|| {
            let text = self.text.as_deref().unwrap_or(RawValue::NULL).get();
            serde_json::from_str(text).expect("it was read back before it was kept")
        })
    }
}

impl<T: Serialize + DeserializeOwned> Serialize for LazyJson<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (**self).serialize(serializer)
    }
}

impl<'de, T> Deserialize<'de> for LazyJson<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self { text: Some(Box::deserialize(deserializer)?), value: OnceLock::new() })
    }
}
