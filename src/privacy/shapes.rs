//! Tokens that are known by their provider's prefix.

use super::search::{ends_between_words, run_end, up_to};
use super::values::looks_generated;
use std::ops::Range;

/// Each prefix, and how many characters follow it at least.
#[rustfmt::skip]
pub const PREFIXES: &[(&str, usize)] = &[
    // Models: OpenAI, Anthropic, xAI, Hugging Face, Groq, Perplexity, Replicate, NVIDIA, LangSmith, Pinecone, Tavily.
    ("sk-", 20), ("xai-", 40), ("hf_", 30), ("gsk_", 20), ("pplx-", 20), ("r8_", 30), ("nvapi-", 20), ("lsv2_", 20),
    ("pcsk_", 20), ("tvly-", 20),
    // Source and packages: GitHub, GitLab, Atlassian, npm, PyPI, RubyGems, Docker.
    ("ghp_", 20), ("gho_", 20), ("ghs_", 20), ("ghu_", 20), ("ghr_", 20), ("github_pat_", 20), ("glpat-", 20),
    ("glrt-", 20), ("gldt-", 20), ("glptt-", 20), ("ATATT", 30), ("npm_", 30), ("pypi-", 30), ("rubygems_", 30),
    ("dckr_pat_", 20),
    // Clouds: AWS, Google, DigitalOcean, Vault, Doppler, Databricks, Supabase, Netlify, Tailscale, Grafana, Sentry.
    ("AKIA", 16), ("ASIA", 16), ("AIza", 30), ("ya29.", 20), ("GOCSPX-", 20), ("dop_v1_", 20), ("hvs.", 20),
    ("dp.st.", 20), ("dp.pt.", 20), ("dapi", 32), ("sbp_", 20), ("sb_secret_", 20), ("nfp_", 30), ("tskey-", 20),
    ("glsa_", 20), ("glc_", 30), ("sntrys_", 20), ("sntryu_", 20),
    // Payments: Stripe, Shopify, Square.
    ("sk_live_", 16), ("sk_test_", 16), ("rk_live_", 16), ("rk_test_", 16), ("whsec_", 16), ("shpat_", 20),
    ("shpss_", 20), ("sq0atp-", 20), ("sq0csp-", 20),
    // Messages and work: Slack, SendGrid, Linear, Notion, Postman, Figma.
    ("xoxb-", 10), ("xoxp-", 10), ("xoxa-", 10), ("xoxr-", 10), ("xoxs-", 10), ("xoxc-", 10), ("xoxe-", 10),
    ("xapp-", 16), ("SG.", 30), ("lin_api_", 20), ("ntn_", 30), ("PMAK-", 20), ("figd_", 20),
    // Webhooks, whose path is the secret.
    ("hooks.slack.com/services/", 20), ("discord.com/api/webhooks/", 20),
    ("AGE-SECRET-KEY-", 20), (JWT, 30),
];

/// `{"` in base64.
const JWT: &str = "eyJ";
/// A token is judged by this much of it.
const JUDGED: usize = 128;

pub fn token_at(text: &str, prefix: Range<usize>, min_length: usize) -> Option<Range<usize>> {
    let (before, sign) = (&text.as_bytes()[..prefix.start], &text[prefix.clone()]);
    if !ends_between_words(before) {
        return None;
    }
    if sign == JWT {
        return web_token_at(text, prefix.start, min_length);
    }
    let in_token = |byte| is_base64_url(byte) || matches!(byte, b'.' | b'/') && sign.as_bytes().ends_with(&[byte]);
    let judged_end = run_end(up_to(text, prefix.end + JUDGED), prefix.end, in_token);
    let body = &text[prefix.end..judged_end];
    // `sk-learn-preprocessing-pipeline` and `npm_config_cache` are names.
    let is_name =
        !looks_generated(body) && body.split(['-', '_', '.', '/']).all(|part| part.len() < min_length.min(16));
    let is_in_base64 = matches!(before.last(), Some(b'+' | b'/'))
        && sign.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && (judged_end - prefix.end == JUDGED || text[judged_end..].starts_with(['+', '/', '=']));
    if body.len() < min_length || is_name || is_in_base64 {
        return None;
    }
    let token = text[prefix.start..run_end(text, judged_end, in_token)].trim_end_matches('.');
    let start = if sign.ends_with('/') { prefix.end } else { prefix.start };
    Some(start..prefix.start + token.len())
}

/// A JSON Web Token has three parts, or five if it is encrypted. One that is cut short still has two JSON parts.
fn web_token_at(text: &str, start: usize, min_length: usize) -> Option<Range<usize>> {
    if text[..start].ends_with(['-', '_']) {
        return None;
    }
    let token = text[start..run_end(text, start, |byte| is_base64_url(byte) || byte == b'.')].trim_end_matches('.');
    let has_parts = token.contains(".eyJ") || token.split('.').count() >= 3;
    (token.len() >= min_length && has_parts).then_some(start..start + token.len())
}

fn is_base64_url(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_')
}
