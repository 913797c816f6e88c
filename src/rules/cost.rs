//! What a scan reads, in partitions, bytes and money, as far as that is known.

use super::{Context, plural, thousands};
use crate::prune::{Reading, Verdict};

#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub reading: Reading,
    /// The partitions that it would read if its filters worked.
    pub intended: Option<u64>,
    pub usd: Option<f64>,
}

impl Cost {
    pub(crate) fn of(context: &Context) -> Self {
        let Context { scan, today, .. } = *context;
        let reading = scan.reading(today);
        let is_hindered = scan.verdict == Verdict::Full
            && reading.read.is_some()
            && scan.key_filters().next().is_some();
        let intended = is_hindered.then(|| scan.as_intended().reading(today).read).flatten();
        let price = context.usd_per_gb.or(scan.engine.usd_per_gb);
        let usd = reading
            .bytes
            .zip(price)
            .map(|(bytes, price)| bytes as f64 / f64::from(1 << 30) * price);
        Self {
            reading,
            intended: intended.filter(|count| Some(*count) < reading.read && *count > 0),
            usd,
        }
    }

    /// Such as `up to 2.1 TB ($94.19)`.
    pub fn size(&self) -> Option<String> {
        let bytes = self.reading.bytes? as f64;
        let power = (bytes.max(1.0).log2() / 10.0).min(5.0) as usize;
        let amount = bytes / 1024f64.powi(power as i32);
        let unit = ["bytes", "KB", "MB", "GB", "TB", "PB"][power];
        let money = self
            .usd
            .filter(|usd| *usd >= 0.005)
            .map(|usd| format!(" (${usd:.2})"))
            .unwrap_or_default();
        Some(format!("up to {amount:.digits$} {unit}{money}", digits = usize::from(power > 0)))
    }

    /// Such as `Reads all 1,344 partitions, up to 2.1 TB, instead of 1.`
    pub fn sentence(&self) -> Option<String> {
        let (read, total) = self.reading.read.zip(self.reading.total)?;
        let share =
            if read >= total { "all".to_owned() } else { format!("{} of", thousands(read)) };
        let size = self.size().map(|size| format!(", {size}")).unwrap_or_default();
        let instead = self
            .intended
            .map(|count| format!(", instead of {}", thousands(count)))
            .unwrap_or_default();
        Some(format!("Reads {share} {}{size}{instead}.", plural(total, "partition")))
    }
}
