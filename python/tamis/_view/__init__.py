"""The viewer: `tamis view`, its report, and the funnel that a notebook shows."""
