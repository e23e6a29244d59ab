//! Modes, links, and writes that fail.

use crate::home::{GEMINI, GEMINI_WRAPPED, Home, JETBRAINS, SAVED_COPIES, VS_CODE, ZED, mode};
use crate::support::{Running, open_terminal};
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Stdio;

#[test]
fn modes_and_links_stay() {
    for link in [symlink::<PathBuf, PathBuf>, fs::hard_link] {
        let home = Home::with("dotfiles/zed.json", GEMINI);
        let real = home.path("dotfiles/zed.json");
        fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
        fs::create_dir_all(home.path(".config/zed")).unwrap();
        link(real.clone(), home.path(ZED)).unwrap();
        for (arguments, text) in [(&["--yes"][..], GEMINI_WRAPPED), (&["--yes", "--undo"], GEMINI)] {
            home.setup(arguments).expect(0, &[]);
            assert_eq!([home.read(ZED), home.read("dotfiles/zed.json")], [text, text]);
            assert_eq!(mode(&real), 0o640);
            assert_eq!(["dotfiles", ".config/zed"].map(|it| home.path(it).read_dir().unwrap().count()), [1, 1]);
        }
    }
}

#[test]
fn two_editors_may_share_one_file() {
    for link in [symlink::<PathBuf, PathBuf>, fs::hard_link] {
        let for_vs_code = |text: &str| text.replace("agent_servers", "acp.agents");
        let home = Home::with(VS_CODE, &for_vs_code(GEMINI));
        let other = VS_CODE.replace("Code", "VSCodium");
        fs::create_dir_all(home.path(&other).parent().unwrap()).unwrap();
        link(home.path(VS_CODE), home.path(&other)).unwrap();
        for (arguments, text) in [(&["--yes"][..], GEMINI_WRAPPED), (&["--yes", "--undo"], GEMINI)] {
            home.setup(arguments).expect(0, &[]);
            assert_eq!(home.read(&other), for_vs_code(text));
        }
        assert_eq!(home.path(SAVED_COPIES).read_dir().unwrap().count(), 0);
    }
}

#[test]
fn the_saved_copy_is_private() {
    let home = Home::with(ZED, GEMINI);
    home.setup(&["--yes"]).expect(0, &[]);
    let copies = Vec::from_iter(home.path(SAVED_COPIES).read_dir().unwrap().map(|it| mode(&it.unwrap().path())));
    assert_eq!((mode(&home.path(SAVED_COPIES)), copies), (0o700, vec![0o600]));
}

#[test]
fn a_bad_file_does_not_stop_the_others() {
    let utf16 = Vec::from_iter("\u{feff}{}".encode_utf16().flat_map(u16::to_le_bytes));
    let spoilers: [(&dyn Fn(PathBuf), &str); 5] = [
        (&|path| fs::set_permissions(path, Permissions::from_mode(0o444)).unwrap(), "it is read-only"),
        (&|path| fs::write(path, &utf16).unwrap(), "it is not UTF-8"),
        (&|path| File::create(path).unwrap().set_len(17 << 20).unwrap(), "larger than 16 MiB"),
        (&|path| fs::remove_file(&path).and_then(|()| fs::create_dir(path)).unwrap(), "it is not a file"),
        (&|path| fs::remove_file(&path).and_then(|()| symlink("gone", path)).unwrap(), "it cannot be read"),
    ];
    for (spoil, reason) in spoilers {
        let home = Home::with(ZED, GEMINI);
        home.write(JETBRAINS, GEMINI);
        spoil(home.path(ZED));
        let before = fs::read(home.path(ZED)).ok();
        home.setup(&["--yes"]).expect(1, &["$HOME/.config/zed/settings.json", reason]);
        assert!(fs::read(home.path(ZED)).ok() == before, "{reason}");
        assert_eq!(home.read(JETBRAINS), GEMINI_WRAPPED);
    }
}

#[test]
fn a_write_that_fails_half_way_loses_nothing() {
    let padded = |text: &str| format!("// {}\n{text}", "x".repeat(8000));
    for (arguments, before, other) in
        [(&["--yes"][..], GEMINI, GEMINI_WRAPPED), (&["--yes", "--undo"], GEMINI_WRAPPED, GEMINI)]
    {
        let home = Home::with(ZED, &padded(before));
        home.write(JETBRAINS, before);
        let mut command = home.setup_command(arguments);
        let limit = libc::rlimit { rlim_cur: 4096, rlim_max: 4096 };
        // SAFETY: `setrlimit` is async-signal-safe.
        unsafe { command.pre_exec(move || Ok(_ = libc::setrlimit(libc::RLIMIT_FSIZE, &limit))) };
        home.run(&mut command).expect(1, &["Could not change $HOME/.config/zed/settings.json", "File too large"]);
        assert_eq!([home.read(ZED), home.read(JETBRAINS)], [padded(before), other.into()]);
        assert_eq!(home.path(".config/zed").read_dir().unwrap().count(), 1);
    }
}

#[test]
fn on_a_terminal_it_asks() {
    let edited = GEMINI.replace("--acp", "--other");
    for (meanwhile, answer, status, after) in
        [(GEMINI, "y\n", 0, GEMINI_WRAPPED), (GEMINI, "\n", 0, GEMINI), (&edited, "yes\n", 1, &edited)]
    {
        let home = Home::with(ZED, GEMINI);
        let (mut keyboard, terminal) = open_terminal();
        let mut running = Running::start_with(&mut home.setup_command(&[]), terminal, Stdio::piped());
        let mut shown = Vec::new();
        while !shown.ends_with(b"[y/N] ") {
            shown.extend(running.read(1));
        }
        assert_eq!(home.read(ZED), GEMINI);
        home.write(ZED, meanwhile);
        keyboard.write_all(answer.as_bytes()).unwrap();
        let done = running.finish();
        assert_eq!((done.code, &*home.read(ZED)), (Some(status), after));
        assert_eq!(done.text().contains("has changed since it was read"), status == 1);
    }
}
