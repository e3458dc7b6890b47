//! A run's rows and statistics, for the viewer.
