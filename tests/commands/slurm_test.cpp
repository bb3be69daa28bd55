// `submit` against a real one-node SLURM.
#include "core/host.h"
#include "core/text.h"
#include "store/survey.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

using testing::HasSubstr;

// The daemons' sockets need a short path that everyone can search.
fs::path cluster_folder() { return fmt::format("/tmp/helmholtz-slurm-{}", getpid()); }

std::string control(const char* verb) {
  return fmt::format("'{}' {} {}", source_file("tests/support/local-slurm").string(), verb,
                     cluster_folder().string());
}

class Slurm : public InScratch {
 protected:
  static void SetUpTestSuite() {
    fs::create_directory(cluster_folder());
    fs::permissions(cluster_folder(), fs::perms(0755));
    fs::current_path(cluster_folder());
    started = shell(
        fmt::format("LOCAL_SLURM_PORT={} {}", 20'000 + 2 * (getpid() % 5000), control("start")));
  }

  static void TearDownTestSuite() {
    fs::current_path(cluster_folder());
    shell(control("stop"));
    fs::current_path("/");
    fs::remove_all(cluster_folder());
  }

  void SetUp() override {
    InScratch::SetUp();
    if (started.status == 0) return;
    ASSERT_EQ(environment("CI"), "") << started.err;
    GTEST_SKIP() << "SLURM did not start: " << started.err;
  }

  static std::string on_cluster(const std::string& command) {
    return succeed(started.out + command);
  }

  static std::string submit(const std::string& arguments) {
    return split(trim(on_cluster("helmholtz submit " + arguments)), " ").back();
  }

  static void wait_for_empty_queue() {
    ASSERT_TRUE(eventually([] { return on_cluster("sleep 0.2; squeue --noheader").empty(); }, 240));
  }

  static std::string logs_of(const fs::path& folder) {
    std::string text;
    for (const fs::path& log : files_in(folder / "slurm", ".log")) text += read_file(log);
    return text;
  }

  static inline Ended started;
};

TEST_F(Slurm, RunsWhatWasSubmittedOnSeveralRanksThroughAWarningAndARequeue) {
  const std::string folder = "it's $HOME `x` 100%j \"a\" #1";
  fs::copy(source_file("jobs/bars.ini"), "mine.ini");
  const std::string job = submit(
      "train mine.ini --shards 2 --steps 2e6 --checkpoint-every 50ms --time 10 --partition local "
      "--out '" +
      replace_all(folder, "'", "'\\''") + "' -- --hold -p local -J 'my job'");
  write_file("mine.ini", "no longer an experiment");
  on_cluster("scontrol release " + job);
  ASSERT_TRUE(eventually([&] { return has_reached(folder, 1); }));
  on_cluster("scancel --batch --signal=USR1 " + job);
  succeed("helmholtz train bars --shards 2 --steps 2e6 --out whole");
  wait_for_empty_queue();
  EXPECT_THAT(logs_of(folder),
              testing::ContainsRegex("Stopped and saved.*Requeueing job.*Resuming.*Finished"));
  expect_same_runs(folder, "whole");
}

TEST_F(Slurm, FinishesAStudyAsAnArrayWhoseTasksRunOutOfTimeAndEvaluatesIt) {
  const std::string study = "study bars --steps 4e5 --seeds 1-4 --sweep rate=0.01,0.02 --out ";
  submit(study + "study --array 3 --max-time 2s");
  succeed("helmholtz " + study + "whole");
  wait_for_empty_queue();
  EXPECT_THAT(logs_of("study"), testing::ContainsRegex("Requeueing job [0-9]+_[1-3]"));
  EXPECT_EQ(hdf5::Node::open("study/study.h5")["free_energy"].values<double>(),
            hdf5::Node::open("whole/study.h5")["free_energy"].values<double>());
  submit("evaluate study --samples 10 --examples 100");
  wait_for_empty_queue();
  for (const RunRecord& run : survey("study", Detail::results).runs)
    EXPECT_TRUE(run.results.contains("valid-10-first100"));
}

TEST_F(Slurm, SavesWhenCancelledAndDoesNotRequeue) {
  const std::string job =
      submit("study bars --steps 1e10 --seeds 1-2 --tasks 2 --checkpoint-every 50ms --out study");
  ASSERT_TRUE(eventually([] {
    return has_reached("study/default/seed-1", 1) && has_reached("study/default/seed-2", 1);
  }));
  on_cluster("scancel " + job);
  wait_for_empty_queue();
  EXPECT_THAT(succeed("helmholtz status study"), HasSubstr("2 stopped"));
  EXPECT_THAT(logs_of("study"), testing::Not(HasSubstr("Requeueing job")));
}

TEST_F(Slurm, RequeuesOnlyWithProgressAndWithinItsBound) {
  submit(
      "train bars --steps 1e10 --shards 2 --tasks 1 --average-every 1e9 --max-time 200ms --out "
      "stuck");
  submit("train bars --steps 1e10 --max-time 300ms --max-requeues 0 --out bounded");
  wait_for_empty_queue();
  EXPECT_THAT(logs_of("stuck"), HasSubstr("it made no progress"));
  EXPECT_THAT(logs_of("bounded"), HasSubstr("used up --max-requeues"));
}

TEST_F(Slurm, RunsTheScriptsThatAreShippedForEditing) {
  for (const char* script : {"ranks", "array"}) {
    on_cluster(fmt::format(
        "sbatch --ntasks=2 --array=1-2 {}.sbatch study bars --steps 100 --seeds 1-3 --out {}",
        source_file("jobs/").string() + script, script));
    wait_for_empty_queue();
    EXPECT_THAT(succeed(fmt::format("helmholtz status {}", script)), HasSubstr("3 finished"));
  }
}

TEST_F(Slurm, StartsTheRanksWithTheLauncherThatWasNamed) {
  write_file("launch", "#!/bin/sh\necho \"launching with $1\"\nshift\nexec mpirun \"$@\"\n");
  fs::permissions("launch", fs::perms(0755));
  const std::string train = "train bars --shards 3 --steps 5000 --out ";
  submit(train + "run --launcher './launch care'");
  succeed("helmholtz " + train + "whole");
  wait_for_empty_queue();
  EXPECT_EQ(occurrences(logs_of("run"), "launching with care"), 1);
  EXPECT_EQ(occurrences(logs_of("run"), "Finished"), 1) << "the ranks were one team";
  expect_same_runs("run", "whole");
}

using Submit = InScratch;

TEST_F(Submit, TellsItsCommandFromTheValueOfAnOption) {
  for (const char* start : {"--partition train --account evaluate --dry-run study",
                            "--dry-run --partition=train --account evaluate study"}) {
    const std::string script =
        succeed(fmt::format("helmholtz submit {} bars --seeds 1-2 --out train", start));
    for (const char* words : {"--partition=train\n", "--account=evaluate\n", " job study "})
      EXPECT_THAT(script, HasSubstr(words));
  }
  expect_refusal("helmholtz submit --partition train bars --out run", "takes train, study or");
}

TEST_F(Submit, ADryRunPrintsTheScriptAndWritesNothing) {
  const std::string script = succeed(
      "helmholtz submit study bars --seeds 1-99 --time 3h30m --account me --sbatch=--mem=1G "
      "--dry-run --out study -- --qos long");
  for (const char* line : {"--array=1-32\n", "--time=210\n", "--account=me\n", "--mem=1G\n",
                           "--qos=long\n", "--signal=B:USR1@120\n", "--hidden=36-4 "}) {
    EXPECT_THAT(script, HasSubstr(line));
  }
  EXPECT_FALSE(fs::exists("study"));
  expect_refusal("helmholtz submit train --data missing.csv --dry-run --out run", "missing.csv");
}

}  // namespace
}  // namespace helmholtz
