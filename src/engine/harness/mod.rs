//! Each harness's dialect: its events in, its verdicts out.
