//! Running each checker as a whole process, under the same limits.

use crate::worker::Workload;
use anyhow::{Context, ensure};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use wait4::Wait4;

pub const MEMORY_LIMIT: u64 = 4_000_000_000;

#[derive(Clone, Debug, PartialEq)]
pub enum Tool {
    Hustings,
    /// With the path of this program, as built from another commit.
    Earlier(PathBuf),
    Stateright,
    Spin(SpinMode),
    /// With the path of `tla2tools.jar`.
    Tlc(PathBuf),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SpinMode {
    /// Safety, listing every state.
    Full,
    /// Safety, with partial-order reduction.
    Reduced,
    /// The same, with states compressed: slower, but smaller.
    Collapsed,
    /// Liveness under weak fairness.
    Fair,
}

pub struct Measure {
    /// User and system time.
    pub cpu: Duration,
    pub peak_bytes: u64,
    pub holds: bool,
    /// Unless the tool counts something other than the model's states.
    pub states: Option<String>,
}

impl Tool {
    pub fn reduces(&self) -> bool {
        matches!(self, Self::Spin(SpinMode::Reduced | SpinMode::Collapsed))
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Hustings => "hustings, safety and liveness",
            Self::Earlier(_) => "the earlier hustings",
            Self::Stateright => "stateright, safety",
            Self::Spin(SpinMode::Full) => "SPIN, safety",
            Self::Spin(SpinMode::Reduced) => "SPIN, safety, reduced",
            Self::Spin(SpinMode::Collapsed) => "SPIN, safety, reduced and compressed",
            Self::Spin(SpinMode::Fair) => "SPIN, fair liveness",
            Self::Tlc(_) => "TLC, safety",
        }
    }

    /// `None` if it does not finish within `limit` of processor time and [`MEMORY_LIMIT`]. SPIN's time
    /// to generate and compile its checker is not counted.
    pub fn run(
        &self,
        workload: Workload,
        n: usize,
        limit: Duration,
    ) -> anyhow::Result<Option<Measure>> {
        let scratch = tempfile::tempdir()?;
        let folder = scratch.path();
        let worker = |program: PathBuf, tool| {
            [&program.to_string_lossy(), "--worker", tool, &workload.name(), &n.to_string()]
                .map(String::from)
                .to_vec()
        };
        let command = match self {
            Self::Hustings => worker(std::env::current_exe()?, "hustings"),
            Self::Earlier(program) => worker(program.canonicalize()?, "hustings"),
            Self::Stateright => worker(std::env::current_exe()?, "stateright"),
            Self::Spin(mode) => compile_pan(folder, workload, n, *mode)?,
            Self::Tlc(jar) => prepare_tlc(folder, workload, n, jar)?,
        };
        let mut best: Option<Measure> = None;
        // A short run is repeated, so that one hiccup does not decide a ratio.
        for _ in 0..5 {
            let Some(measure) = self.measure(folder, &command, limit)? else { return Ok(None) };
            let is_long = measure.cpu > Duration::from_millis(500);
            best = best.into_iter().chain([measure]).min_by_key(|measure| measure.cpu);
            if is_long {
                break;
            }
        }
        Ok(best)
    }

    fn measure(
        &self,
        folder: &Path,
        command: &[String],
        limit: Duration,
    ) -> anyhow::Result<Option<Measure>> {
        let log = folder.join("log");
        // stateright has no memory limit of its own. The cap only protects the machine.
        let cap = if *self == Self::Stateright {
            format!("ulimit -v {};", MEMORY_LIMIT / 512)
        } else {
            String::new()
        };
        let limited =
            format!("ulimit -c 0; ulimit -t {}; {cap} exec \"$@\"", limit.as_secs().max(1));
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &limited, "sh"])
            .args(command)
            .current_dir(folder)
            .stdout(File::create(&log)?)
            .stderr(Stdio::null());
        let usage = shell.spawn()?.wait4()?;
        let (cpu, peak_bytes) = (usage.rusage.utime + usage.rusage.stime, usage.rusage.maxrss);
        let answer = self
            .read(&fs::read_to_string(log)?)
            .filter(|_| usage.status.success() && peak_bytes <= MEMORY_LIMIT);
        Ok(answer.map(|(holds, states)| Measure { cpu, peak_bytes, holds, states }))
    }

    fn read(&self, log: &str) -> Option<(bool, Option<String>)> {
        let before =
            |words| Some(log.rsplit_once(words)?.0.split_whitespace().next_back()?.to_owned());
        match self {
            Self::Hustings | Self::Earlier(_) | Self::Stateright => {
                let (holds, states) = log.trim().split_once(' ')?;
                Some((holds == "true", Some(states.to_owned()).filter(|_| holds == "true")))
            }
            Self::Spin(_) if log.contains("not completed") || log.contains("too small") => None,
            // Past eight digits SPIN rounds its count.
            Self::Spin(mode) => {
                let states = before(" states, stored")?;
                Some((
                    log.contains("errors: 0"),
                    Some(states).filter(|it| *mode == SpinMode::Full && !it.contains('e')),
                ))
            }
            Self::Tlc(_) => Some((
                log.contains("No error has been found"),
                Some(before(" distinct states found")?),
            )),
        }
    }
}

fn peer(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/checkers/peers").join(name)
}

fn compile_pan(
    folder: &Path,
    workload: Workload,
    n: usize,
    mode: SpinMode,
) -> anyhow::Result<Vec<String>> {
    let model = format!("{}.pml", workload.name());
    fs::copy(peer(&model), folder.join(&model))?;
    let (claim, search, fairness) = match mode {
        SpinMode::Full => ("", "-DSAFETY -DNOREDUCE".into(), ""),
        SpinMode::Reduced => ("", "-DSAFETY".into(), ""),
        SpinMode::Collapsed => ("", "-DSAFETY -DCOLLAPSE".into(), ""),
        SpinMode::Fair => ("-DLIVE", format!("-DNOREDUCE -DNFAIR={}", n / 2 + 2), "-a -f"),
    };
    let megabytes = MEMORY_LIMIT >> 20;
    let build = format!(
        "spin -DN={n} {claim} -a {model} && gcc -O2 -w -DNOBOUNDCHECK -DVECTORSZ=2048 -DMEMLIM={megabytes} {search} -o pan pan.c"
    );
    let built = Command::new("sh").args(["-c", &build]).current_dir(folder).output()?;
    ensure!(
        built.status.success(),
        "`{build}` failed; are spin and gcc installed?\n{}",
        String::from_utf8_lossy(&built.stderr)
    );
    // The search of a model with cycles goes deeper. The table of states grows by itself.
    let depth = if workload == Workload::Gossip { 1 << (n + 8).min(25) } else { 10_000 };
    Ok(format!("./pan -n -m{depth} -w22 {fairness}").split_whitespace().map(String::from).collect())
}

fn prepare_tlc(
    folder: &Path,
    workload: Workload,
    n: usize,
    jar: &Path,
) -> anyhow::Result<Vec<String>> {
    let module = if workload == Workload::Cr { "CR.tla" } else { "Bully.tla" };
    fs::copy(peer(module), folder.join(module))?;
    fs::write(
        folder.join("run.cfg"),
        format!("CONSTANT N = {n}\nSPECIFICATION Spec\nINVARIANT Safe\n"),
    )?;
    let jar = jar.canonicalize().with_context(|| format!("cannot find {}", jar.display()))?;
    let java = ["java", "-XX:+UseSerialGC", "-Xmx3500m", "-cp", &jar.to_string_lossy(), "tlc2.TLC"]
        .map(String::from);
    let options = ["-workers", "1", "-deadlock", "-checkpoint", "0", "-config", "run.cfg", module]
        .map(String::from);
    Ok(java.into_iter().chain(options).collect())
}
