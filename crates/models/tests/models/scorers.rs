use serde::Deserialize;
use tamis_core::{ErrorKind, Image};
use tamis_models::{Aesthetics, Classifier, DualEncoder, FastPath, Precision, Runtime};

use crate::oracle::{Picture, assert_close, expected, model, runtime};

#[derive(Deserialize)]
struct Scorer {
    name: String,
    outputs: Vec<Vec<f32>>,
}

#[derive(Deserialize)]
struct Matching {
    name: String,
    pictures: Vec<Picture>,
    texts: Vec<String>,
    image_embeddings: Vec<Vec<f32>>,
    text_embeddings: Vec<Vec<f32>>,
    logits: Vec<Vec<f32>>,
}

pub fn pictures() -> Vec<Image> {
    expected::<Vec<Picture>>("/scorers/pictures").iter().map(Picture::image).collect()
}

/// On a CPU without bfloat16, that path still builds its graphs and runs them in float32.
fn every_fast_path() -> [Runtime; 4] {
    [FastPath::None, FastPath::Int16, FastPath::WideInt16, FastPath::Bfloat16]
        .map(|path| runtime().with_fast_path(path))
}

/// Both precisions, with the error that each may have on a logit.
fn tolerances(fast_path: FastPath) -> [(Precision, f32); 2] {
    let fast = match fast_path {
        FastPath::None => 1e-3,
        FastPath::Int16 => 2e-2,
        FastPath::WideInt16 => 0.1,
        FastPath::Bfloat16 | FastPath::Float16 | FastPath::Int8 => 0.3,
    };
    [(Precision::Float32, 1e-3), (Precision::Fast, fast)]
}

impl Scorer {
    fn check(&self, fast_path: FastPath, score: impl Fn(&Image, Precision) -> Vec<f32>) {
        for (precision, tolerance) in tolerances(fast_path) {
            for (picture, wanted) in pictures().iter().zip(&self.outputs) {
                let what = format!("{} in {precision:?} with {fast_path:?}", self.name);
                assert_close(&score(picture, precision), wanted, tolerance, &what);
            }
        }
    }
}

impl Matching {
    fn check(&self, runtime: &Runtime) -> DualEncoder {
        let encoder = DualEncoder::load(runtime, &model(&self.name)).unwrap();
        let texts = encoder.embed_texts(&self.texts).unwrap();
        assert_close(&texts.concat(), &self.text_embeddings.concat(), 1e-4, "text embeddings");
        assert_close(&encoder.embed_prompts(&self.texts).unwrap().concat(), &texts.concat(), 1e-4, "prompts");
        for (index, picture) in self.pictures.iter().enumerate() {
            for (precision, tolerance) in tolerances(encoder.fast_path()) {
                let image = encoder.embed_image(&picture.image(), precision).unwrap();
                assert_close(&image, &self.image_embeddings[index], tolerance / 10.0, "image embedding");
                let logits: Vec<f32> = texts.iter().map(|text| encoder.logit(&image, text)).collect();
                assert_close(&logits, &self.logits[index], tolerance, &format!("logits in {precision:?}"));
            }
        }
        encoder
    }
}

#[test]
fn vit_matches_transformers_however_it_is_stored() {
    for runtime in every_fast_path() {
        for case in expected::<Vec<Scorer>>("/scorers/classifiers") {
            let classifier = Classifier::load(&runtime, &model(&case.name)).unwrap();
            assert_eq!(classifier.labels(), (0..12).map(|id| format!("class {id}")).collect::<Vec<_>>());
            case.check(classifier.fast_path(), |image, precision| classifier.logits(image, precision).unwrap());
        }
    }
}

#[test]
fn each_aesthetics_head_is_known_by_its_tensors() {
    for case in expected::<Vec<Scorer>>("/scorers/aesthetics") {
        let scorer = Aesthetics::load(&runtime(), &model(&case.name)).unwrap();
        case.check(scorer.fast_path(), |image, precision| vec![scorer.raw_score(image, precision).unwrap()]);
    }
}

#[test]
fn clip_matches_transformers() {
    for runtime in every_fast_path() {
        let clip = expected::<Matching>("/scorers/clip").check(&runtime);
        assert!(!clip.is_sigmoid());
        assert!(clip.embed_texts(&[]).unwrap().is_empty());
    }
}

#[test]
fn the_published_siglip_matches_transformers() {
    assert!(expected::<Matching>("/siglip").check(&runtime()).is_sigmoid());
}

/// Trained weights have the outlier channels that seeded ones lack.
#[test]
fn eight_bits_keep_the_published_siglips_similarities() {
    let case = expected::<Matching>("/siglip");
    let encoder = DualEncoder::load(&runtime().with_fast_path(FastPath::Int8), &model(&case.name)).unwrap();
    let similarities = |image: &[f32]| -> Vec<f32> {
        case.text_embeddings.iter().map(|text| text.iter().zip(image).map(|(a, b)| a * b).sum()).collect()
    };
    for (picture, wanted) in case.pictures.iter().zip(&case.image_embeddings) {
        let image = encoder.embed_image(&picture.image(), Precision::Fast).unwrap();
        assert_close(&similarities(&image), &similarities(wanted), 0.005, "similarities");
    }
}

#[test]
fn threads_that_share_a_model_get_their_own_answers() {
    for runtime in every_fast_path() {
        let classifier = Classifier::load(&runtime, &model("vit")).unwrap();
        let (pictures, precisions) = (pictures(), [Precision::Fast, Precision::Float32]);
        let score = |job: usize| classifier.logits(&pictures[job % 3], precisions[job % 2]).unwrap();
        let together = std::thread::scope(|scope| {
            let threads = [0, 1, 2, 3, 4, 5].map(|job| scope.spawn(move || [job; 20].map(score)));
            threads.map(|thread| thread.join().unwrap())
        });
        for (job, answers) in together.iter().enumerate() {
            assert_eq!(answers.to_vec(), vec![score(job); 20]);
        }
    }
}

#[test]
fn an_empty_picture_fails_its_row() {
    let classifier = Classifier::load(&runtime(), &model("vit")).unwrap();
    let error = classifier.logits(&Image { width: 0, height: 4, rgb: Vec::new() }, Precision::Fast).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Row);
}
