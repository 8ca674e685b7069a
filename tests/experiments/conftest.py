import pytest


@pytest.fixture(scope="module")
def no_pictures():
    """Drawing would take most of a test's time, where it looks at no picture."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("launch.experiments.plotting.figure_of", lambda plot, rows: None)
        patch.setattr("launch.experiments.plotting.image_files", lambda figure: ())
        yield
