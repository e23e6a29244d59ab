//! The types that `make proto` generates from `proto/`.
#![allow(clippy::all, reason = "generated code")]

macro_rules! package {
    ($name:ident, $file:literal) => {
        pub mod $name {
            pub mod v1 {
                include!($file);
            }
        }
    };
}

package!(common, "opentelemetry.proto.common.v1.rs");
package!(resource, "opentelemetry.proto.resource.v1.rs");
package!(trace, "opentelemetry.proto.trace.v1.rs");
package!(metrics, "opentelemetry.proto.metrics.v1.rs");

pub mod collector {
    package!(trace, "opentelemetry.proto.collector.trace.v1.rs");
    package!(metrics, "opentelemetry.proto.collector.metrics.v1.rs");
}
