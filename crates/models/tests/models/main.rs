//! The models against transformers and Pillow. `TAMIS_TEST_PYTHON` names the Python that runs `oracle.py`.

mod captions;
mod loading;
mod oracle;
mod pickled;
mod resize;
mod scorers;
