import json


def test_a_sound_production_shows_its_verdict(disclose, untouched, tmp_path):
    (own := tmp_path / "own.toml").write_bytes(b"# ours\n" + untouched.result.matter.to_toml())
    ended = disclose("verify", untouched.folder, "--matter", own)
    assert (ended.status, ended.err) == (0, "")
    assert "3 of 9 documents" in ended.out
    assert "rehearsal" not in ended.out


def test_it_says_what_is_not_proved(disclose, produce):
    ended = disclose("verify", produce(rehearsal=True).folder)
    assert ended.status == 0
    assert "Only your own copy proves who signed" in ended.err
    assert "rehearsal" in ended.out


def test_an_altered_production_shows_its_faults_and_no_verdict(disclose, made):
    (made.folder / "index.dat").unlink()
    ended = disclose("verify", made.folder)
    assert (ended.status, ended.out) == (3, "index.dat: missing\n")
    ended = disclose("verify", made.folder, "--json")
    report = json.loads(ended.out)
    assert (ended.status, report["faults"], report["verdict"]) == (3, ["index.dat: missing"], None)


def test_bad_input(disclose, made, tmp_path):
    not_toml = made.folder / "review.csv"
    for given in ([tmp_path / "none"], [tmp_path], [not_toml], [made.folder, "--matter", not_toml]):
        assert disclose("verify", *given).status == 2
