//! toolyard
