// Using the whole machine, ranks of different kinds, and studies too large to read through.
#include <csignal>
#include <set>

#include "cluster/launcher.h"
#include "core/host.h"
#include "core/text.h"
#include "math/processor.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

using OneMachine = InScratch;
using MixedRanks = InScratch;
using LargeStudies = InScratch;
using testing::HasSubstr;

std::vector<std::string> children_of(pid_t process) {
  std::vector<std::string> children;
  for (const fs::path& entry : entries_of("/proc")) {
    if (parent_of(entry.filename()) == std::to_string(process))
      children.push_back(entry.filename());
  }
  return children;
}

TEST_F(OneMachine, GivesTheBitsOfMpirunWithNoLauncher) {
  write_binary_table("bits.csv", 900, 40);
  write_real_table("reals.csv", 2000);
  for (const char* options : {"bars --steps 20001", "--data bits.csv --steps 301 --eval-every 100",
                              "--model energy --data reals.csv --steps 301"}) {
    const std::string train = fmt::format(" train {} --shards 5 --average-every 7 --out ", options);
    succeed("rm -rf launched local; " + on_ranks(2) + train + "launched");
    const std::string said = succeed("helmholtz" + train + "local --jobs 3 2>&1");
    EXPECT_EQ(occurrences(said, "Finished"), 1);
    EXPECT_LE(occurrences(said, "Read "), 1);
    expect_same_runs("local", "launched");
    EXPECT_EQ(header_of("local").logbook.events[0].reason, "on 3 ranks");
    const std::string evaluate = " evaluate local --samples 64 --format json";
    EXPECT_EQ(succeed("helmholtz" + evaluate + " --jobs 3"), succeed(on_ranks(2) + evaluate));
  }
}

TEST_F(OneMachine, UsesTheCoresThatItIsAllowed) {
  const std::string train = "helmholtz train bars --steps 10 --shards 2 --out ";
  const auto ranks_of = [](const char* run) { return header_of(run).logbook.events[0].reason; };
  succeed(train + "all; SLURM_CPUS_ON_NODE=1 " + train + "granted");
  succeed("taskset -c $(taskset -cp $$ | sed 's/.*[ ,-]//') " + train + "bound");
  EXPECT_EQ(ranks_of("all"), allowed_cores() > 1 ? "on 2 ranks" : "on 1 rank");
  EXPECT_EQ(ranks_of("granted"), "on 1 rank");
  EXPECT_EQ(ranks_of("bound"), "on 1 rank");
  succeed("helmholtz study bars --steps 10 --shards 2 --seeds 1-2 --jobs 4 --out study");
  EXPECT_EQ(ranks_of("study/default/seed-1"), "on 2 ranks");
  expect_same_runs("study/default/seed-1", "all");

  const Process evaluating("exec helmholtz evaluate all --samples 1e6 --jobs 3");
  EXPECT_TRUE(eventually([&] { return children_of(evaluating.id()).size() == 2; }));
}

TEST_F(OneMachine, EndsAllRanksWhenOneIsKilled) {
  uint64_t saved = 0;
  for (const bool leader : {false, true}) {
    Process process(
        "exec helmholtz train bars --steps 1e10 --shards 2 --jobs 2 --checkpoint-every 20ms --out "
        "run");
    ASSERT_TRUE(eventually([&] { return has_reached("run", saved + 1); }));
    const std::string other = children_of(process.id()).at(0);
    kill(leader ? process.id() : std::stoi(other), SIGKILL);
    EXPECT_EQ(process.wait().status, leader ? 128 + SIGKILL : 1);
    EXPECT_TRUE(eventually([&] { return birth_of(other).empty(); }, 5));
    saved = header_of("run").step;
  }
}

TEST_F(MixedRanks, AgreeOnTheInstructionSetThatAllHave) {
  if (instruction_sets().size() < 2) GTEST_SKIP() << "this machine has one instruction set";
  const std::string older = "env HELMHOLTZ_INSTRUCTION_SET=" + instruction_sets()[1];
  write_binary_table("bits.csv", 900, 100);
  const std::string train = " helmholtz train --data bits.csv --steps 500 --shards 2 --out ";
  succeed(fmt::format("mpirun -n 1 {0}mixed : -n 1 {1}{0}mixed; {1}{0}older", train, older));
  expect_same_runs("mixed", "older");
  EXPECT_EQ(header_of("mixed").platforms, header_of("older").platforms);
}

TEST_F(MixedRanks, RecordEveryBlasKernel) {
  const std::string train = " helmholtz train bars --steps 10 --shards 2 --out ";
  succeed(train + "own; OPENBLAS_CORETYPE=Nehalem" + train + "older");
  const auto kernel_of = [](const char* run) {
    return split(header_of(run).platforms[0], ",").back();
  };
  if (kernel_of("own") == kernel_of("older")) GTEST_SKIP() << "this OpenBLAS has one kernel";
  succeed(fmt::format("mpirun -n 1 {0}mixed : -n 1 env OPENBLAS_CORETYPE=Nehalem{0}mixed", train));
  for (const char* run : {"own", "older"})
    EXPECT_THAT(header_of("mixed").platforms[0], HasSubstr(kernel_of(run)));
  EXPECT_THAT(succeed("helmholtz status mixed"), HasSubstr("its ranks had different processors"));
}

const std::string kManyRuns =
    " study bars --bars-size 3 --hidden 2 --steps 1 --final-examples 10 --out study --seeds ";

// The runs whose files a command opens.
std::set<std::string> runs_opened_by(const std::string& command, std::string* output = nullptr) {
  write_file("calls", "");
  const Ended ended = shell(replace_all(
      command, "helmholtz", with_faults("FAULT='open /run.h5 EIO 0 0' FAULT_LOG=calls")));
  if (output != nullptr) *output = ended.out + ended.err;
  std::set<std::string> runs;
  for (const fs::path path : split(read_file("calls"), "\n"))
    runs.insert(path.parent_path().filename());
  runs.erase("");
  return runs;
}

TEST_F(LargeStudies, AreNotReadAgainWhereNothingHasChanged) {
  succeed("helmholtz" + kManyRuns + "1-30 && helmholtz evaluate study --samples 3 >/dev/null");
  const std::string status = succeed("helmholtz status study --format json");
  const auto written = fs::last_write_time("study/study.h5");
  std::string output;
  EXPECT_THAT(runs_opened_by("helmholtz" + kManyRuns + "1-30", &output), testing::IsEmpty());
  EXPECT_EQ(fs::last_write_time("study/study.h5"), written);

  succeed("touch study/default/*/run.h5");  // so that all is read from the runs themselves
  EXPECT_EQ(succeed("helmholtz status study --format json"), status);
  EXPECT_EQ(succeed("helmholtz" + kManyRuns + "1-30"), output);

  fs::remove_all("study/default/seed-7");
  EXPECT_THAT(runs_opened_by("helmholtz" + kManyRuns + "1-31", &output),
              testing::ElementsAre("seed-31", "seed-7"));
  EXPECT_THAT(output, HasSubstr("31 finished"));
}

TEST_F(LargeStudies, AreNotReadByAJobThatDecidesWhetherToRequeue) {
  const std::string study =
      " study bars --hidden 2 --final-examples 10 --jobs 1 --out study --seeds 1-20 --sweep "
      "steps=1";
  succeed("helmholtz" + study);
  fs::create_directory("bin");
  write_file("bin/scontrol", "#!/bin/sh\necho \"$@\" >>asked\n");
  fs::permissions("bin/scontrol", fs::perms(0755));
  EXPECT_THAT(runs_opened_by("SLURM_JOB_ID=5 PATH=$PWD/bin:$PATH helmholtz job" + study +
                             ",1e10 --max-time 2s"),
              testing::IsEmpty());
  EXPECT_EQ(read_file("asked"), "requeue 5\n");
}

}  // namespace
}  // namespace helmholtz
