//! OTLP's JSON encoding.

use super::{Reason, ResourceBatch, TraceRequest, UncheckedSpan, Unkept, is_own_scope, unknown_shape};
use crate::debugger::allowance::{ItemAllowance, OBJECT};
use crate::debugger::problem::{Problem, Result};
use crate::wire::Json;
use serde_json::{Map, Value, json};

/// What stands beside the lists that lead to spans, data points and log records.
const DESCRIPTIONS: [&str; 3] = ["resource", "scope", "schemaUrl"];
const METRIC_DATA: [&str; 5] = ["gauge", "sum", "histogram", "exponentialHistogram", "summary"];

pub fn read_spans(request: Json, allowance: &mut ItemAllowance) -> Result<TraceRequest> {
    let mut export = TraceRequest::default();
    each(list_in(request, "resourceSpans")?, |of_resource| {
        allowance.take(OBJECT)?;
        let mut batch = ResourceBatch::new(attributes(of_resource.at(&["resource", "attributes"]), allowance)?);
        each(list_in(of_resource, "scopeSpans")?, |of_scope| {
            allowance.take(OBJECT)?;
            let scope = text(of_scope.at(&["scope", "name"]));
            each(list_in(of_scope, "spans")?, |span| {
                match draft(span, allowance)?.and_then(|draft| draft.check(&scope)) {
                    Ok(span) => batch.spans.push(span),
                    Err(reason) => export.rejected.add(1, reason),
                }
                Ok(())
            })
        })?;
        export.batches.push(batch);
        Ok(())
    })?;
    Ok(export)
}

/// Counts the data points or log records of a request, apart from acpscope's own.
pub fn count_unkept(request: Json, signal: Unkept) -> Result<u64> {
    let [resources, scopes, records] = match signal {
        Unkept::Metrics => ["resourceMetrics", "scopeMetrics", "metrics"],
        Unkept::Logs => ["resourceLogs", "scopeLogs", "logRecords"],
    };
    let mut count = 0;
    each(list_in(request, resources)?, |of_resource| {
        each(list_in(of_resource, scopes)?, |of_scope| {
            if is_own_scope(&text(of_scope.at(&["scope", "name"]))) {
                return Ok(());
            }
            list_in(of_scope, records)?.for_each(&mut |_, record| match signal {
                Unkept::Metrics => count += data_points(record),
                Unkept::Logs => count += 1,
            });
            Ok(())
        })
    })?;
    Ok(count)
}

fn data_points(metric: Json) -> u64 {
    let mut count = 0;
    metric.for_each(&mut |name, data| {
        if METRIC_DATA.contains(&&*name) {
            data.get("dataPoints").for_each(&mut |_, _| count += 1);
        }
    });
    count
}

/// The list of this name. Unknown members are passed over, as OTLP asks, unless they stand in the list's place: then
/// this is another format, and to accept it would lose all that it holds.
fn list_in<'a>(object: Json<'a>, name: &str) -> Result<Json<'a>> {
    let mut list = Json::default();
    let mut unknown = None;
    object.for_each(&mut |key, member| {
        if key == name {
            list = member;
        } else if !DESCRIPTIONS.contains(&&*key) {
            unknown.get_or_insert(key);
        }
    });
    if !object.is_object() || list.given().is_some_and(|list| !list.is_array()) {
        return Err(Problem::new(400, format!("{name}: it must be a list in an object")));
    }
    match unknown {
        Some(found) if list.is_absent() => Err(unknown_shape(name, &found)),
        _ => Ok(list),
    }
}

/// Visits the items of a list, until a visit fails.
fn each<'a>(list: Json<'a>, mut visit: impl FnMut(Json<'a>) -> Result<()>) -> Result<()> {
    let mut result = Ok(());
    list.for_each(&mut |_, item| {
        if result.is_ok() {
            result = visit(item);
        }
    });
    result
}

/// The outer error refuses the request, and the inner one this span alone.
fn draft(span: Json, allowance: &mut ItemAllowance) -> Result<std::result::Result<UncheckedSpan, Reason>> {
    const BAD_TIME: Reason = "a time must be a whole number of nanoseconds since 1970";
    allowance.take(OBJECT)?;
    let span = span.object();
    let mut events = Vec::new();
    let mut has_bad_time = false;
    let mut nanos = |time: Json| {
        let nanos = time.given().map_or(Some(0), whole_number::<u64>);
        has_bad_time |= nanos.is_none();
        nanos.unwrap_or(0)
    };
    each(span.get("events"), |event| {
        allowance.take(OBJECT)?;
        let fields = attributes(event.get("attributes"), allowance)?;
        events.push((text(event.get("name")), nanos(event.get("timeUnixNano")), fields));
        Ok(())
    })?;
    let status = span.get("status");
    let failed = status.get("code").int() == Some(2) || status.get("code").is("STATUS_CODE_ERROR");
    let draft = UncheckedSpan {
        trace_id: text(span.get("traceId")),
        id: text(span.get("spanId")),
        parent: text(span.get("parentSpanId")),
        name: text(span.get("name")),
        start_nanos: nanos(span.get("startTimeUnixNano")),
        end_nanos: nanos(span.get("endTimeUnixNano")),
        attributes: attributes(span.get("attributes"), allowance)?,
        events,
        error: failed.then(|| text(status.get("message"))),
    };
    Ok(if has_bad_time { Err(BAD_TIME) } else { Ok(draft) })
}

fn attributes(list: Json, allowance: &mut ItemAllowance) -> Result<Value> {
    let mut members = Map::new();
    each(list, |pair| {
        allowance.take(1)?;
        let pair = pair.object();
        members.insert(text(pair.get("key")), value(pair.get("value"), allowance)?);
        Ok(())
    })?;
    Ok(members.into())
}

fn value(any: Json, allowance: &mut ItemAllowance) -> Result<Value> {
    let mut chosen = None;
    any.for_each(&mut |kind, inner| {
        if kind.ends_with("Value") && inner.given().is_some() {
            chosen = Some((kind, inner));
        }
    });
    let Some((kind, inner)) = chosen else { return Ok(Value::Null) };
    Ok(match &*kind {
        "arrayValue" => {
            let mut items = Vec::new();
            each(inner.get("values"), |item| {
                allowance.take(1)?;
                items.push(value(item, allowance)?);
                Ok(())
            })?;
            items.into()
        }
        "kvlistValue" => {
            allowance.take(OBJECT)?;
            attributes(inner.get("values"), allowance)?
        }
        "intValue" => json!(whole_number::<i64>(inner)),
        "doubleValue" => json!(number_text(inner).parse::<f64>().ok()),
        // No other kind holds a list or an object, so this one is kept as its text.
        _ if inner.is_array() || inner.is_object() => inner.raw().into(),
        _ => serde_json::from_str(inner.raw()).unwrap_or_default(),
    })
}

fn text(json: Json) -> String {
    json.str().unwrap_or_default().into()
}

/// A number may come as a string.
fn number_text<'a>(json: Json<'a>) -> &'a str {
    json.raw().trim_matches('"')
}

/// Also reads `1.7676072e18` and `7.0`. It does so digit by digit, since an `f64` cannot hold a time in nanoseconds.
fn whole_number<T: TryFrom<i128>>(json: Json) -> Option<T> {
    let text = number_text(json);
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let fraction = fraction.trim_end_matches('0');
    let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
    let shift = exponent.parse::<i32>().ok()?.checked_sub(fraction.len().try_into().ok()?)?;
    let scale = 10i128.checked_pow(shift.unsigned_abs())?;
    let number = if shift >= 0 { digits.checked_mul(scale) } else { (digits % scale == 0).then(|| digits / scale) };
    number?.try_into().ok()
}
