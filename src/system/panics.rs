//! Catching a handler's panic without printing it.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static PLACE: Cell<Option<String>> = const { Cell::new(None) };
}

/// Runs `handler`, and returns the message and place of its panic, if any.
///
/// Nothing is printed: whether a run can reach the panic is for the checker to say. Panics
/// elsewhere in the process still reach the hook that was there before.
pub(crate) fn catch<T>(handler: impl FnOnce() -> T) -> Result<T, String> {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |info| match CATCHING.get() {
            true => PLACE
                .set(info.location().map(|place| format!(" ({}:{})", place.file(), place.line()))),
            false => earlier(info),
        }));
    });
    let was_catching = CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(handler));
    CATCHING.set(was_catching);
    result.map_err(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str);
        let message = message.or_else(|| payload.downcast_ref::<&str>().copied());
        format!("{}{}", message.unwrap_or("no message"), PLACE.take().unwrap_or_default())
    })
}
