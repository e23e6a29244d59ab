//! An observer that panics or stalls does not harm the traffic. The product has no such observer, so this program
//! plays two parts: it runs the cases, and they start it again as a proxy with a fault.

#[cfg(unix)]
mod cases;
#[cfg(unix)]
mod proxy;
#[cfg(unix)]
#[path = "../support/mod.rs"]
mod support;

fn main() {
    #[cfg(unix)]
    match &Vec::from_iter(std::env::args())[..] {
        [_, flag, fault, script] if flag == "--fault" => std::process::exit(proxy::run(fault.clone(), script)),
        _ => cases::run(),
    }
}
