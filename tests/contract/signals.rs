//! Signals and the process group.

use crate::dialogue::{OPEN_TURN, TURN, WHOLE_TURN, talk};
use crate::support::{Running, Sink, attribute, run};
use crate::{IDLE, agent};

#[test]
fn signals_are_passed_on_and_the_agent_decides_what_follows() {
    let traps = "for name in TERM INT HUP QUIT; do trap \"echo $name\" $name; done";
    let mut proxy = Running::start(&mut agent(&format!("{traps}; echo ready; {IDLE}")));
    assert_eq!(proxy.line(), "ready");
    let signals = [(libc::SIGTERM, "TERM"), (libc::SIGINT, "INT"), (libc::SIGHUP, "HUP"), (libc::SIGQUIT, "QUIT")];
    for (signal, name) in signals.repeat(2) {
        proxy.signal(signal);
        assert_eq!(proxy.line(), name);
    }
}

#[test]
fn every_other_signal_that_would_end_us_is_passed_on() {
    let mut signals = vec![libc::SIGUSR1, libc::SIGUSR2, libc::SIGALRM, libc::SIGVTALRM, libc::SIGPROF, libc::SIGABRT];
    #[cfg(target_os = "linux")]
    signals.extend([libc::SIGIO, libc::SIGPWR, libc::SIGSTKFLT, libc::SIGRTMIN() + 1, libc::SIGRTMAX() - 2]);
    let traps: String = signals.iter().map(|signal| format!("trap 'echo {signal}' {signal}; ")).collect();
    let mut proxy = Running::start(&mut agent(&format!("{traps} echo ready; {IDLE}")));
    assert_eq!(proxy.line(), "ready");
    for signal in signals {
        // This one is about our own limit, and would end an agent that has no trap for it.
        proxy.signal(libc::SIGXCPU);
        proxy.signal(signal);
        assert_eq!(proxy.line(), signal.to_string());
    }
}

#[test]
fn a_signal_that_is_no_request_to_end_closes_no_span_and_excuses_no_crash() {
    let sink = Sink::start();
    let answer = WHOLE_TURN[4].1;
    let script =
        format!("trap 'got=1' USR1; echo ready; until [ $got ]; do sleep 0.05; done; sleep 1; echo '{answer}'; exit 3");
    let mut proxy = talk(&sink.options(), OPEN_TURN, &script);
    assert_eq!(proxy.line(), "ready");
    proxy.signal(libc::SIGUSR1);
    assert_eq!(proxy.finish().code, Some(3));
    assert_eq!(attribute(&sink.wait_for_span(TURN), "acp.outcome").unwrap(), "ok");
    assert_eq!(attribute(&sink.wait_for_span("acp_session"), "error.type").unwrap(), "agent_exited");
}

#[test]
fn the_status_after_a_signal_is_the_agents() {
    for (trap, code, output) in [("", 128 + libc::SIGTERM, ""), ("trap 'echo bye; exit 7' TERM;", 7, "bye\n")] {
        let mut proxy = Running::start(&mut agent(&format!("{trap} echo ready; {IDLE}")));
        assert_eq!(proxy.line(), "ready");
        proxy.signal(libc::SIGTERM);
        let done = proxy.finish();
        assert_eq!((done.code, done.text()), (Some(code), output));
    }
}

#[test]
fn a_signal_ends_us_although_the_client_reads_nothing() {
    let mut proxy = Running::start(&mut agent("exec yes"));
    assert_eq!(proxy.line(), "y");
    std::thread::sleep(std::time::Duration::from_millis(300));
    proxy.signal(libc::SIGTERM);
    assert_eq!(proxy.wait(), Some(128 + libc::SIGTERM));
}

#[test]
fn the_agent_stays_in_our_process_group() {
    let mut proxy = Running::start(&mut agent("echo $$; cat"));
    let agent = proxy.line().parse().unwrap();
    // SAFETY: no memory is involved.
    assert_eq!(unsafe { libc::getpgid(agent) }, proxy.pid());
}

#[test]
#[cfg(target_os = "linux")]
fn the_agent_does_not_outlive_our_sigkill() {
    let mut proxy = Running::start(&mut agent("trap '' TERM HUP; echo $$; exec sleep 600"));
    let status = format!("/proc/{}/status", proxy.line());
    proxy.signal(libc::SIGKILL);
    let is_alive = || std::fs::read_to_string(&status).is_ok_and(|status| !status.contains("(zombie)"));
    crate::support::wait_for("the agent's death", || (!is_alive()).then_some(()));
}

#[test]
#[cfg(target_os = "linux")]
fn the_agent_inherits_the_signal_settings_that_it_would_have_had() {
    use crate::support::{ACPSCOPE, bare};
    for setup in [":", "trap '' HUP INT USR1 XFSZ"] {
        let settings = |wrapper: &[&str]| {
            let mut shell = bare("sh");
            shell.args(["-c", &format!("{setup}; exec \"$@\""), "sh"]).args(wrapper);
            run(shell.args(["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]), b"").text().to_owned()
        };
        let direct = settings(&[]);
        assert_eq!(direct.lines().count(), 2);
        assert_eq!(settings(&[ACPSCOPE, "--no-export"]), direct, "after `{setup}`");
    }
}
