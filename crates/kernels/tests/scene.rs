//! Scene detection, against answers known by construction and against PySceneDetect.

mod flow_scene_support;

use fastrand::Rng;
use flow_scene_support::{Oracle, Texture, noise, rerun_on_portable_kernels};
use tamis_core::Image;
use tamis_kernels::scene::{ContentScorer, Detector, Thumbnail, rows_read};

const SIZES: [(usize, usize); 12] = [
    (1, 1),
    (7, 3),
    (256, 144),
    (257, 100),
    (512, 288),
    (640, 360),
    (854, 480),
    (1280, 720),
    (405, 721),
    (1, 900),
    (900, 1),
    (1024, 10),
];

fn plain(width: usize, height: usize, colour: [u8; 3]) -> Image {
    Image { width, height, rgb: colour.repeat(width * height) }
}

fn score(scorer: &ContentScorer, before: &Image, after: &Image) -> f64 {
    scorer.score(&scorer.features(Thumbnail::new(before)), &scorer.features(Thumbnail::new(after)))
}

fn steady_cuts(detector: Detector, values: &[f64], min_scene_len: usize) -> Vec<usize> {
    detector.cuts(values, &(0..values.len() as i64).collect::<Vec<_>>(), min_scene_len)
}

fn spikes(frames: usize, high: &[usize]) -> Vec<f64> {
    (0..frames).map(|frame| if high.contains(&frame) { 50.0 } else { 1.0 }).collect()
}

#[test]
fn thumbnails_match_opencv_exactly() {
    let (mut oracle, mut rng) = (Oracle::start(), Rng::with_seed(1));
    let random: Vec<_> = (0..20).map(|_| (rng.usize(1..900), rng.usize(1..900))).collect();
    for (width, height) in SIZES.into_iter().chain(random) {
        let frame = noise(&mut rng, width, height);
        let (expected, ours) = (oracle.ask("thumbnail", &[height, width, 3], &frame.rgb, ""), Thumbnail::new(&frame));
        assert_eq!([ours.width() as f64, ours.height() as f64, ours.brightness()], expected[..3], "{width}x{height}");
        assert!(ours.hsv().concat().into_iter().map(f64::from).eq(expected[3..].iter().copied()), "{width}x{height}");
    }
}

#[test]
fn every_colour_gets_the_hsv_of_the_integer_formula() {
    let reciprocals = |scale: f64| -> Vec<i32> {
        (0..=255).map(|by| if by == 0 { 0 } else { (scale * 4096.0 / f64::from(by)).round() as i32 }).collect()
    };
    let (by_value, by_range) = (reciprocals(255.0), reciprocals(30.0));
    for red in 0..=255 {
        let colours: Vec<[u8; 3]> = (0..=u16::MAX).map(|rest| [red, (rest >> 8) as u8, rest as u8]).collect();
        let thumbnail = Thumbnail::new(&Image { width: 256, height: 256, rgb: colours.as_flattened().to_vec() });
        for (at, colour) in colours.iter().enumerate() {
            let [r, g, b] = colour.map(i32::from);
            let (value, range) = (r.max(g).max(b), r.max(g).max(b) - r.min(g).min(b));
            let sixths = [(r, g - b), (g, b - r + 2 * range), (b, r - g + 4 * range)];
            let sixths = sixths.into_iter().find(|(level, _)| *level == value).unwrap().1;
            let hue = ((sixths * by_range[range as usize] + 2048) >> 12).rem_euclid(180);
            let saturation = (range * by_value[value as usize] + 2048) >> 12;
            assert_eq!(thumbnail.hsv().each_ref().map(|plane| i32::from(plane[at])), [hue, saturation, value]);
        }
    }
}

#[test]
fn only_the_rows_read_matter() {
    let mut rng = Rng::with_seed(2);
    for (width, height) in SIZES {
        let (frame, mut partial) = (noise(&mut rng, width, height), noise(&mut rng, width, height));
        let rows = rows_read(width, height);
        assert!(rows.is_sorted_by(|a, b| a < b));
        for bytes in rows.iter().map(|y| 3 * width * y..3 * width * (y + 1)) {
            partial.rgb[bytes.clone()].copy_from_slice(&frame.rgb[bytes]);
        }
        assert!(Thumbnail::new(&partial) == Thumbnail::new(&frame), "{width}x{height}");
    }
    assert_eq!(rows_read(1280, 720), (2..720).step_by(5).collect::<Vec<_>>());
    assert_eq!(rows_read(1920, 1080).len(), 288);
}

#[test]
fn plain_colours_score_their_distance_whatever_their_sizes() {
    let (red, dark_blue) = (plain(640, 360, [255, 0, 0]), [0, 0, 105]);
    let scorer = |weights| ContentScorer::new(weights, None);
    for after in [plain(640, 360, dark_blue), plain(100, 300, dark_blue), plain(1, 1, dark_blue)] {
        assert_eq!(score(&scorer([1.0, 1.0, 1.0, 0.0]), &red, &after), (120.0 + 150.0) / 3.0);
        assert_eq!(score(&scorer([0.0, 0.0, 1.0, 1.0]), &after, &red), 150.0 / 2.0);
        assert_eq!(score(&scorer([0.0; 4]), &red, &after), 0.0);
    }
    assert_eq!(score(&scorer([1.0; 4]), &red, &plain(0, 0, dark_blue)), 0.0);
    assert_eq!(Thumbnail::new(&red).brightness(), 85.0);
}

#[test]
fn scores_match_pyscenedetect() {
    let (mut oracle, mut rng) = (Oracle::start(), Rng::with_seed(3));
    for (width, height) in [(1, 1), (2, 9), (40, 3), (160, 96), (256, 256), (427, 240), (200, 380)] {
        for contrast in [0.15, 0.5, 2.0] {
            let frames = [(); 2].map(|()| {
                let (texture, mut frame) = (Texture::new(&mut rng), noise(&mut rng, width, height));
                for (at, pixel) in frame.rgb.chunks_mut(3).enumerate() {
                    let level = 90.0 + contrast * (texture.at((at % width) as f32, (at / width) as f32) - 128.0);
                    pixel.iter_mut().for_each(|grain| *grain = (level + f32::from(*grain) / 16.0) as u8);
                }
                frame
            });
            let both = [&frames[0].rgb[..], &frames[1].rgb].concat();
            for (weights, kernel_size) in [
                ([1.0, 1.0, 1.0, 0.0], None),
                ([0.0, 0.0, 0.0, 1.0], None),
                ([0.0, 0.0, 0.0, 1.0], Some(3)),
                ([0.5, 1.0, 2.0, 0.25], Some(11)),
            ] {
                let arguments = format!("{weights:?}, {}", kernel_size.unwrap_or(0));
                let expected = oracle.ask("score", &[2, height, width, 3], &both, &arguments)[0];
                let ours = score(&ContentScorer::new(weights, kernel_size), &frames[0], &frames[1]);
                assert!((ours - expected).abs() < 1e-9, "{width}x{height}, {arguments}: {ours} instead of {expected}");
            }
        }
    }
}

#[test]
fn a_burst_merges_into_one_cut_even_at_the_end() {
    let cuts = |frames, high: &[usize], min_scene_len| {
        steady_cuts(Detector::Content { threshold: 27.0 }, &spikes(frames, high), min_scene_len)
    };
    assert_eq!(cuts(150, &[40, 45, 95], 15), [40, 95]);
    assert_eq!(cuts(150, &[40, 45], 15), [40]);
    assert_eq!(cuts(100, &[40, 45, 95], 15), [40, 95]);
    assert_eq!(cuts(60, &[40, 45, 55], 15), [40]);
    assert_eq!(cuts(150, &[5, 149], 15), [149]);
    assert_eq!(cuts(150, &[0, 40, 41], 0), [40, 41]);
    assert!(cuts(0, &[], 15).is_empty());
}

#[test]
fn the_adaptive_detector_ignores_sustained_motion_and_the_ends() {
    let detector = |window_width| Detector::Adaptive { threshold: 3.0, window_width, min_content_val: 15.0 };
    let values = spikes(100, &[1, 20, 50, 51, 52, 53, 54, 80, 98]);
    assert_eq!(steady_cuts(detector(2), &values, 0), [20, 80]);
    assert!(steady_cuts(detector(500), &values, 0).is_empty());
}

#[test]
fn a_fade_is_cut_where_the_bias_says() {
    let values: Vec<_> =
        (0..100).map(|frame| if (30..40).contains(&frame) || frame >= 90 { 3.0 } else { 99.0 }).collect();
    let cuts = |fade_bias, add_final_scene| {
        steady_cuts(Detector::Threshold { threshold: 12.0, fade_bias, add_final_scene, ceiling: false }, &values, 15)
    };
    assert_eq!([cuts(-1.0, false), cuts(0.0, false), cuts(1.0, true)], [vec![30], vec![35], vec![40, 90]]);
}

fn random_detector(rng: &mut Rng) -> Detector {
    let threshold = f64::from(rng.u8(2..160)) / 2.0;
    let (window_width, min_content_val) = (rng.usize(1..5), rng.u8(0..40).into());
    let fade_bias = f64::from(rng.i8(-2..=2)) / 2.0;
    match rng.u8(0..3) {
        0 => Detector::Content { threshold },
        1 => Detector::Adaptive { threshold: threshold / 10.0, window_width, min_content_val },
        _ => Detector::Threshold { threshold, fade_bias, add_final_scene: rng.bool(), ceiling: rng.bool() },
    }
}

/// PySceneDetect's name for a detector, and its settings as JSON.
fn describe(detector: Detector, min_scene_len: usize) -> String {
    let (name, mut settings) = match detector {
        Detector::Content { threshold } => ("Content", vec![("threshold", threshold), ("luma_only", 1.0)]),
        Detector::Adaptive { threshold, window_width, min_content_val } => {
            let window = [("window_width", window_width as f64), ("min_content_val", min_content_val)];
            ("Adaptive", [[("adaptive_threshold", threshold), ("luma_only", 1.0)], window].concat())
        }
        Detector::Threshold { threshold, fade_bias, add_final_scene, ceiling } => {
            let flags = [("add_final_scene", add_final_scene.into()), ("method", ceiling.into())];
            ("Threshold", [[("threshold", threshold), ("fade_bias", fade_bias)], flags].concat())
        }
    };
    settings.push(("min_scene_len", min_scene_len as f64));
    let fields: Vec<_> = settings.iter().map(|(key, value)| format!("{key:?}: {value}")).collect();
    format!(r#""{name}Detector", {{{}}}"#, fields.join(", "))
}

#[test]
fn cuts_match_pyscenedetect() {
    let (mut oracle, mut rng) = (Oracle::start(), Rng::with_seed(4));
    let mut total_cuts = 0;
    for _ in 0..400 {
        let detector = random_detector(&mut rng);
        let (min_scene_len, mean_shot, steady) = (rng.usize(0..16), rng.u8(2..20), rng.bool());
        let (mut levels, mut positions) = (vec![rng.u8(0..120)], vec![0]);
        for last in 0..rng.usize(0..120) {
            levels.push(if rng.u8(0..mean_shot) == 0 { rng.u8(0..120) } else { levels[last] ^ rng.u8(0..2) });
            positions.push(positions[last] + if steady { 1 } else { rng.i64(1..4) });
        }
        let values: Vec<f64> = match detector {
            Detector::Threshold { .. } => levels.iter().map(|&level| level.into()).collect(),
            _ => (0..levels.len()).map(|at| levels[at].abs_diff(levels[at.saturating_sub(1)]).into()).collect(),
        };
        let ours = detector.cuts(&values, &positions, min_scene_len);

        // PySceneDetect closes a burst only when calm follows it.
        if let Detector::Content { .. } = detector {
            levels.push(levels[levels.len() - 1]);
            positions.push(positions[positions.len() - 1] + 100);
        }
        let arguments = format!("{positions:?}, {}", describe(detector, min_scene_len));
        let found = oracle.ask("cuts", &[levels.len()], &levels, &arguments);
        let mut expected: Vec<_> = found.iter().map(|&cut| positions.partition_point(|&at| at < cut as i64)).collect();
        expected.retain(|&cut| cut > 0);
        expected.dedup();
        assert_eq!(ours, expected, "{arguments} on {levels:?}");
        total_cuts += ours.len();
    }
    assert!(total_cuts > 400, "the cases hold only {total_cuts} cuts");
}

#[test]
fn cuts_increase_and_stay_inside_when_positions_repeat() {
    let mut rng = Rng::with_seed(5);
    for _ in 0..2000 {
        let values: Vec<_> = (0..rng.usize(0..40)).map(|_| 100.0 * rng.f64().powi(3)).collect();
        let mut positions: Vec<_> = values.iter().map(|_| rng.i64(0..30)).collect();
        positions.sort_unstable();
        let cuts = random_detector(&mut rng).cuts(&values, &positions, rng.usize(0..4));
        assert!(cuts.is_sorted_by(|a, b| a < b) && cuts.iter().all(|cut| (1..values.len()).contains(cut)));
    }
}

#[test]
fn the_portable_kernels_match_too() {
    rerun_on_portable_kernels(&["thumbnails_match_opencv_exactly", "scores_match_pyscenedetect"]);
}
