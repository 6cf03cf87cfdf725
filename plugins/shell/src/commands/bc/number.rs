//! bc's numbers: decimals of any length, cut and never rounded.

use std::cmp::Ordering;

use num_bigint::{BigInt, Sign};

/// Past this many digits, a result is refused before it is worked out.
pub const MAX_DIGITS: u32 = 1_000_000;

#[derive(Clone, Default)]
pub struct Number {
    digits: BigInt,
    /// How many of the digits follow the point.
    pub scale: u32,
}

fn ten_to(power: u32) -> BigInt {
    BigInt::from(10).pow(power)
}

impl From<u32> for Number {
    fn from(value: u32) -> Self {
        Self { digits: value.into(), scale: 0 }
    }
}

impl Number {
    pub fn parse(text: &str, base: u32) -> Self {
        let scale = text.split_once('.').map_or(0, |it| it.1.len() as u32);
        let most = if text.len() == 1 { 35 } else { base - 1 };
        let digits = text
            .chars()
            .filter_map(|c| c.to_digit(36))
            .fold(BigInt::ZERO, |all, it| all * base + it.min(most));
        Self { digits: digits * ten_to(scale) / BigInt::from(base).pow(scale), scale }
    }

    pub fn is_zero(&self) -> bool {
        self.digits.sign() == Sign::NoSign
    }

    pub fn whole(&self) -> Option<i32> {
        self.at_scale(0).digits.try_into().ok()
    }

    pub fn length(&self) -> u32 {
        (self.digits.magnitude().to_string().len() as u32).max(self.scale)
    }

    fn at_scale(&self, scale: u32) -> Self {
        let digits = match scale.checked_sub(self.scale) {
            Some(more) => &self.digits * ten_to(more),
            None => &self.digits / ten_to(self.scale - scale),
        };
        Self { digits, scale }
    }

    pub fn sqrt(&self, scale: u32) -> Result<Self, String> {
        if self.digits.sign() == Sign::Minus {
            return Err("Square root of a negative number".into());
        }
        let is_trivial = self.is_zero() || self.digits == ten_to(self.scale);
        let scale = if is_trivial { 0 } else { scale.max(self.scale) };
        Ok(Self { digits: self.at_scale(2 * scale).digits.sqrt(), scale })
    }

    pub fn apply(&self, operator: &str, other: &Self, scale: u32) -> Result<Self, String> {
        let wider = self.scale.max(other.scale);
        let (a, b) = (self.at_scale(wider).digits, other.at_scale(wider).digits);
        let order = a.cmp(&b);
        let holds = |test: fn(Ordering) -> bool| u32::from(test(order)).into();
        Ok(match operator {
            "+" => Self { digits: a + b, scale: wider },
            "-" => Self { digits: a - b, scale: wider },
            "*" => Self { digits: a * b, scale: 2 * wider }
                .at_scale((self.scale + other.scale).min(scale.max(wider))),
            "/" | "%" if other.is_zero() => return Err("Divide by zero".into()),
            "/" => Self { digits: a * ten_to(scale) / b, scale },
            "%" => {
                let taken = Self {
                    digits: a * ten_to(scale) / b * &other.digits,
                    scale: scale + other.scale,
                };
                self.apply("-", &taken, scale)?
            }
            "^" if b % ten_to(wider) != BigInt::ZERO => {
                return Err("non-zero scale in exponent".into());
            }
            "^" => {
                let fits = |power: &i32| {
                    u64::from(power.unsigned_abs()) * u64::from(self.length()) <= MAX_DIGITS.into()
                };
                let power = other.whole().filter(fits).ok_or("exponent too large in raise")?;
                let exact = Self {
                    digits: self.digits.pow(power.unsigned_abs()),
                    scale: self.scale * power.unsigned_abs(),
                };
                match power {
                    ..0 => Self::from(1).apply("/", &exact, scale)?,
                    _ => exact.at_scale(exact.scale.min(scale.max(self.scale))),
                }
            }
            "<" => holds(Ordering::is_lt),
            "<=" => holds(Ordering::is_le),
            ">" => holds(Ordering::is_gt),
            ">=" => holds(Ordering::is_ge),
            "==" => holds(Ordering::is_eq),
            _ => holds(Ordering::is_ne),
        })
    }

    pub fn show(&self, base: u32) -> String {
        if self.is_zero() {
            return "0".into();
        }
        let (size, unit) = (BigInt::from(self.digits.magnitude().clone()), ten_to(self.scale));
        let mut text = String::from(if self.digits.sign() == Sign::Minus { "-" } else { "" });
        if size >= unit {
            text += &(&size / &unit).to_str_radix(base);
        }
        if self.scale > 0 {
            let (mut places, mut reach) = (0, BigInt::from(1));
            while reach < unit {
                (places, reach) = (places + 1, reach * base);
            }
            let digits = (size % &unit * reach / unit).to_str_radix(base);
            text += &format!(".{}{digits}", "0".repeat(places - digits.len()));
        }
        text.to_ascii_uppercase()
    }
}
