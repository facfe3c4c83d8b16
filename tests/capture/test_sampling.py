import time

from analysis.capture import host
from analysis.capture.run_folder import RunFolder
from analysis.capture.sampler import Sampler
from analysis.capture.service import samples_in
from analysis.capture.sources import sources_of
from analysis.readers import read_file
from analysis.session.manifest.capture import CaptureSection


def test_a_teams_own_metrics_are_sampled_but_not_a_huge_one():
    huge = "".join(f'by_user{{user="{number}"}} 1\n' for number in range(500))
    assert samples_in(f"{huge}cache_misses_total 3\nbuild_info 1\n") == "cache_misses_total 3\n"


def test_the_first_sample_of_processes_is_only_a_starting_point():
    assert (host.Processes().rows(), host.Machine().row()) == ("", "")


def test_what_is_sampled_reads_back(tmp_path):
    stats = "echo api 150.00% 12MiB / 2GiB"
    watches = sources_of(CaptureSection(processes=True, containers=stats, interval=0.05)).during_load
    folder = RunFolder(tmp_path / "m1")
    samplers = [Sampler(watch, folder, 30) for watch in watches]
    for sampler in samplers:
        sampler.start()
    while min(len(sampler.samples) for sampler in samplers) < 4:
        sum(range(100_000))
        time.sleep(0.001)
    for sampler in samplers:
        sampler.stop()
        sampler.join()

    def values(file, metric, **labels):
        (reading,) = read_file(folder.path / file).readings
        assert reading.clock == "exact"
        return [s.value for s in reading.samples if s.metric == metric and labels.items() <= s.labels.items()]

    assert max(values("processes.tsv", "process.cpu_cores", process="loadbook")) > 0
    assert min(values("processes.tsv", "process.rss_bytes", process="loadbook")) > 2**20
    assert 0 < max(values("host.tsv", "host.cpu_share")) <= 1
    assert set(values("containers.txt", "container.cpu_cores", container="api")) == {1.5}
