import pytest

from paribus._data.files import read_file


@pytest.fixture
def read(tmp_path):
    """Saves text or bytes as a file and reads it back."""

    def save_and_read(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(path, **options)

    return save_and_read
