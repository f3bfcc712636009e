//! What a check may use: time, memory and threads.

use super::options::Options;
use crate::Limit;
use crate::system::rules::Rules;
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};

/// A limit has been reached. The [`Guard`] knows which.
#[derive(Debug)]
pub(super) struct Stop;

/// Watches the clock, the memory and the interrupt for one search, or for a whole check.
#[derive(Clone)]
pub(super) struct Guard(Arc<Post>);

struct Post {
    watch: Arc<Watch>,
    /// The bytes in its search's rules.
    in_rules: AtomicU64,
    reached: OnceLock<Limit>,
}

/// What the guards of one check share.
struct Watch {
    started: Instant,
    time_limit: Option<Duration>,
    memory_limit: u64,
    /// The bytes in the check's meters and rules.
    held: AtomicU64,
    /// How many more threads may work. It is below zero while one that has waited is back too early.
    spare_threads: AtomicIsize,
    interrupt: Arc<AtomicBool>,
    /// Milliseconds from the start.
    next_weighing: AtomicU64,
}

/// The checks of this process.
static RUNNING: Mutex<Vec<Weak<Watch>>> = Mutex::new(Vec::new());

impl Watch {
    fn held(&self) -> u64 {
        self.held.load(Relaxed)
    }

    fn recount(&self, before: u64, now: u64) {
        self.held.fetch_add(now.wrapping_sub(before), Relaxed);
    }

    /// If all checks together are about to exhaust the machine, the largest gives way.
    fn must_give_way(&self) -> bool {
        let ceiling = (machine_memory() / 4 * 3).max(self.memory_limit);
        memory_stats::memory_stats().is_some_and(|used| used.physical_mem as u64 > ceiling) && {
            let running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
            running.iter().filter_map(Weak::upgrade).all(|other| other.held() <= self.held())
        }
    }
}

/// Counts one structure's memory against its check's limit, for as long as it lives.
pub(super) struct Meter {
    pub guard: Guard,
    bytes: u64,
}

impl Meter {
    /// Notes what the structure takes now, and looks at the limits.
    pub fn poll(&mut self, bytes: usize) -> Result<(), Stop> {
        self.guard.0.watch.recount(std::mem::replace(&mut self.bytes, bytes as u64), bytes as u64);
        self.guard.poll()
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.guard.0.watch.recount(self.bytes, 0);
    }
}

impl Drop for Post {
    fn drop(&mut self) {
        self.watch.recount(*self.in_rules.get_mut(), 0);
    }
}

/// Some of a check's spare threads, for as long as it lives.
pub(super) struct Crew {
    watch: Arc<Watch>,
    size: isize,
}

impl Crew {
    pub fn size(&self) -> usize {
        self.size as usize
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.watch.spare_threads.fetch_add(self.size, Relaxed);
    }
}

impl Guard {
    const MILLIS_BETWEEN_WEIGHINGS: u64 = 5;

    pub fn new(options: &Options) -> Self {
        let watch = Arc::new(Watch {
            started: Instant::now(),
            time_limit: options.time_limit,
            memory_limit: options.memory_limit.unwrap_or_else(default_memory_limit),
            held: AtomicU64::new(0),
            spare_threads: AtomicIsize::new(options.thread_count().min(1 << 12) as isize - 1),
            interrupt: Arc::clone(&options.interrupt),
            next_weighing: AtomicU64::new(Self::MILLIS_BETWEEN_WEIGHINGS),
        });
        let mut running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
        running.retain(|other| other.strong_count() > 0);
        running.push(Arc::downgrade(&watch));
        Self::at(watch)
    }

    fn at(watch: Arc<Watch>) -> Self {
        Self(Arc::new(Post { watch, in_rules: AtomicU64::new(0), reached: OnceLock::new() }))
    }

    /// A guard with the same limits, which is stopped on its own.
    pub fn branch(&self) -> Self {
        Self::at(Arc::clone(&self.0.watch))
    }

    /// As many spare threads as there are, up to `most`. How many must not change any result.
    pub fn hire(&self, most: usize) -> Crew {
        let (watch, size) =
            (Arc::clone(&self.0.watch), |spare: isize| spare.clamp(0, most as isize));
        let spare = watch.spare_threads.update(Relaxed, Relaxed, |spare| spare - size(spare));
        Crew { watch, size: size(spare) }
    }

    /// Lets another thread work in place of this one, which is about to wait.
    pub fn stand_down(&self) -> impl Drop + use<> {
        self.0.watch.spare_threads.fetch_add(1, Relaxed);
        Crew { watch: Arc::clone(&self.0.watch), size: -1 }
    }

    /// Whether there is memory for work that may turn out not to be needed.
    pub fn has_memory_to_spare(&self) -> bool {
        self.0.watch.held() < self.memory_limit() / 4
    }

    pub fn meter(&self) -> Meter {
        Meter { guard: self.clone(), bytes: 0 }
    }

    pub fn elapsed(&self) -> Duration {
        self.0.watch.started.elapsed()
    }

    pub fn memory_limit(&self) -> u64 {
        self.0.watch.memory_limit
    }

    pub fn poll(&self) -> Result<(), Stop> {
        let (watch, elapsed) = (&*self.0.watch, self.elapsed());
        let millis = elapsed.as_millis() as u64;
        if self.0.reached.get().is_some() {
            return Err(Stop);
        } else if watch.interrupt.load(Relaxed) {
            return Err(self.stop(Limit::Interrupted));
        } else if let Some(limit) = watch.time_limit.filter(|&limit| elapsed >= limit) {
            return Err(self.stop(Limit::Time(limit)));
        } else if watch.held() > watch.memory_limit {
            return Err(self.out_of_memory());
        } else if millis >= watch.next_weighing.load(Relaxed) {
            watch.next_weighing.store(millis + Self::MILLIS_BETWEEN_WEIGHINGS, Relaxed);
            if watch.must_give_way() {
                return Err(self.stop(Limit::Memory(watch.held())));
            }
        }
        Ok(())
    }

    pub fn weigh(&self, rules: &Rules) {
        let bytes = rules.bytes() as u64;
        self.0.watch.recount(self.0.in_rules.swap(bytes, Relaxed), bytes);
    }

    /// To be called after handlers have run: they can take any time and memory, or prove impure.
    pub fn poll_with(&self, rules: &Rules) -> Result<(), Stop> {
        self.weigh(rules);
        rules.flaw().map_or_else(|| self.poll(), |flaw| Err(self.stop(flaw)))
    }

    pub fn out_of_memory(&self) -> Stop {
        self.stop(Limit::Memory(self.memory_limit()))
    }

    pub fn stop(&self, limit: Limit) -> Stop {
        self.0.reached.get_or_init(|| limit);
        Stop
    }

    pub fn reached(&self) -> Option<Limit> {
        self.0.reached.get().cloned()
    }
}

/// Growing a table needs room for two copies, and address space is claimed well before it is used.
fn default_memory_limit() -> u64 {
    #[cfg(unix)]
    let address_space = rlimit::Resource::AS.get_soft().unwrap_or(u64::MAX);
    #[cfg(not(unix))]
    let address_space = u64::MAX;
    (machine_memory() / 2).min(address_space / 4)
}

/// The memory of the machine, or of the container if that is less.
fn machine_memory() -> u64 {
    const ON_AN_UNKNOWN_PLATFORM: u64 = 8 << 30;
    static BYTES: OnceLock<u64> = OnceLock::new();
    *BYTES.get_or_init(|| {
        let Ok(mut system) = sysinfo::System::new() else { return ON_AN_UNKNOWN_PLATFORM };
        system.refresh_memory();
        system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory)
    })
}
