// Stops, kills and broken disks. Each must end where an undisturbed run does.
#include <csignal>
#include <nlohmann/json.hpp>

#include "core/clock.h"
#include "core/numbers.h"
#include "core/text.h"
#include "math/processor.h"
#include "math/random.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

using testing::HasSubstr;

constexpr const char* kEndless = " train bars --steps 1e10 --checkpoint-every 20ms --out run";

class Resume : public InScratch {
 protected:
  // Each start saves as often as it can, and is killed at a random moment after its first save.
  static void expect_to_survive_kills(const std::string& options, size_t kills, uint64_t steps) {
    const std::string train = fmt::format(" train {} --steps {} --out ", options, steps);
    Stream stream(kills, Purpose::test_data, 0, 0);
    uint64_t saved = 0;
    for (size_t kill = 1; kill <= kills; ++kill) {
      Process process("exec " + on_ranks(1 + stream.below(3)) + train +
                      "run --checkpoint-every 1ms");
      ASSERT_TRUE(eventually([&] {
        return has_reached("run", std::max(saved + 1, steps * kill / (kills + 1) / 4 * 3));
      }));
      sleep_for(0.004 * stream.uniform());
      process.kill_all();
      const std::string log = process.wait().err;
      if (saved > 0) {
        ASSERT_THAT(log, HasSubstr(fmt::format("Resuming run from step {}\n", saved)));
      }
      sleep_for(0.02);  // for ranks that are still dying
      saved = header_of("run").step;
      ASSERT_LT(saved, steps) << "the run is too short for this test";
    }
    succeed(on_ranks(2) + train + "run");
    succeed(on_ranks(1) + train + "whole");
    expect_same_runs("run", "whole");
    EXPECT_EQ(std::distance(fs::directory_iterator("run"), {}), 2)
        << "no lease and no partial file is left";
  }

  // The limit grows, so that even a build that takes longer to start comes to the end.
  static size_t finish_in_pieces(const std::string& command, double milliseconds) {
    size_t stops = 0;
    for (; stops < 500; ++stops, milliseconds *= 1.03) {
      const Ended ended = shell(fmt::format("{} --max-time {:.0f}ms", command, milliseconds));
      if (ended.status == 0) break;
      EXPECT_EQ(ended.status, 75) << ended.err;
      if (ended.status != 75) break;
    }
    return stops;
  }
};

TEST_F(Resume, AfterFiftyKillsOnChangingRanks) {
  write_binary_table("table.csv", 700, 100);
  expect_to_survive_kills(
      "--data table.csv --batch 25 --shards 3 --average-every 7 --eval-every 300", 50, 8000);
}

TEST_F(Resume, TheEnergyModelAcrossAChangeOfStage) {
  write_real_table("table.csv", 3000, 12);
  for (const char* training : {"greedy", "frozen"}) {
    expect_to_survive_kills(fmt::format("--model energy --training {} --data table.csv --shards 3 "
                                        "--average-every 9 --eval-every 200",
                                        training),
                            8, 4000);
    fs::remove_all("run");
    fs::remove_all("whole");
  }
}

TEST_F(Resume, TheEnergyModelWithEachShardsChains) {
  write_real_table("table.csv", 3000, 12);
  expect_to_survive_kills(
      "--model energy --data table.csv --hidden 16-8 --batch 64 --shards 3 --average-every 9 "
      "--eval-every 500",
      8, 3000);
}

TEST_F(Resume, AfterManyTimeOutsEvenWithinEvaluations) {
  write_binary_table("table.csv", 900);
  write_binary_table("test.csv", 901);
  const std::string train =
      "helmholtz train --data table.csv --test test.csv --algorithm vimco --batch 25 --steps "
      "45000 --eval-every 15000 --eval-samples 6000 --out ";
  EXPECT_GT(finish_in_pieces(train + "run", 150), 3);
  succeed(train + "whole");
  expect_same_runs("run", "whole");

  const std::string evaluate = " evaluate run --samples 30000 --format json";
  EXPECT_GT(finish_in_pieces("helmholtz" + evaluate + " >pieces.json", 200), 1);
  EXPECT_EQ(read_file("pieces.json"), succeed(on_ranks(3) + evaluate));
}

TEST_F(Resume, MoreStepsExtendAFinishedRunExactly) {
  write_binary_table("table.csv", 200);
  for (const char* options :
       {"bars", "--data table.csv --decay none --shards 2 --average-every 30"}) {
    const std::string train = fmt::format("helmholtz train {} --eval-every 100 ", options);
    succeed("rm -rf run whole; " + train + "--steps 700 --out whole");
    for (const int steps : {100, 250, 300, 700})
      succeed(train + fmt::format("--steps {} --out run", steps));
    expect_same_runs("run", "whole");
  }
}

TEST_F(Resume, LeavesAFinishedRunAloneAndRefusesChanges) {
  write_binary_table("table.csv", 100);
  const std::string train = "helmholtz train --data table.csv --out run --steps ";
  succeed(train + "50");
  const auto written = fs::last_write_time("run/run.h5");
  succeed(train + "50 --max-time 1h");
  expect_refusal(train + "50 --batch 7", "--batch was 100 and is now 7");
  expect_refusal(train + "90", "schedule depends on its total");
  expect_refusal(train + "20", "cannot be shortened");
  expect_refusal("helmholtz study bars --seeds 1 --out run", "holds a single run");
  write_binary_table("table.csv", 101);
  expect_refusal(train + "50", "--data holds other data");
  EXPECT_EQ(fs::last_write_time("run/run.h5"), written);

  write_binary_table("moved.csv", 100);
  succeed(
      "cp -r run before && helmholtz train --data moved.csv --out run --steps 50 && helmholtz "
      "evaluate run");
  expect_same_runs("run", "before");
}

TEST_F(Resume, StopsWithinASecondOnAnySignalEvenTwice) {
  uint64_t saved = 0;
  for (const auto& [signal, ranks] :
       {std::pair(SIGUSR1, 1), {SIGTERM, 1}, {SIGINT, 1}, {SIGUSR1, 2}}) {
    Process process("exec " + on_ranks(ranks) + kEndless + " --shards 2");
    ASSERT_TRUE(eventually([&] { return has_reached("run", saved + 1); }));
    process.signal(signal);
    process.signal(signal);
    EXPECT_TRUE(eventually([] { return header_of("run").status == Status::stopped; }, 1));
    EXPECT_EQ(process.wait().status, 75);
    saved = header_of("run").step;
  }
}

TEST_F(Resume, FromThePreviousCheckpointWhenTheNewestIsDamaged) {
  const std::string train = "helmholtz train bars --steps 2e5 --checkpoint-every 10ms --out ";
  succeed(train + "whole");
  for (const bool truncated : {true, false}) {
    succeed("rm -rf run; cp -r whole run");
    std::string bytes = read_file("run/run.h5");
    bytes[bytes.size() / 2] ^= 4;
    write_file("run/run.h5", truncated ? bytes.substr(0, bytes.size() / 2) : bytes);
    EXPECT_THAT(succeed(train + "run 2>&1"), HasSubstr("Going on from the previous checkpoint"));
    expect_same_runs("run", "whole");
  }
  succeed("truncate -s 100 run/run.h5 run/run.previous.h5");
  expect_refusal(train + "run", "no earlier checkpoint");
}

TEST_F(Resume, KeepsItsCheckpointWhenTheDiskIsFull) {
  succeed("helmholtz train bars --steps 100 --out run");
  const std::string before = read_file("run/run.h5");
  const Ended ended = shell("ulimit -f 40; helmholtz train bars --steps 200 --out run");
  EXPECT_EQ(ended.status, 1);
  EXPECT_EQ(ended.err,
            "Resuming run from step 100\nhelmholtz: cannot write run/run.h5: File too large\n");
  EXPECT_TRUE(read_file("run/run.h5") == before);
  EXPECT_EQ(std::distance(fs::directory_iterator("run"), {}), 1);
}

TEST_F(Resume, KeepsASecondJobOutWithoutLocksUntilTheFirstIsKilled) {
  const std::string train = fmt::format("env LD_PRELOAD={} helmholtz{}", NO_LOCKS, kEndless);
  Process first("exec " + train);
  ASSERT_TRUE(eventually([] { return has_reached("run", 1); }));
  expect_refusal(train, fmt::format("in use by process {}", first.id()));
  const auto alive = json_of("helmholtz status run")[0];
  EXPECT_EQ(alive["state"], "running");
  EXPECT_GT(alive["seconds_left"], 100);
  first.kill_all();
  first.wait();
  EXPECT_EQ(json_of("helmholtz status run")[0]["state"], "killed");
  EXPECT_EQ(shell(train + " --max-time 100ms").status, 75);
  EXPECT_EQ(json_of("helmholtz status run")[0]["state"], "stopped");
}

TEST_F(Resume, OnAnotherKindOfProcessorIsRecorded) {
  if (instruction_sets().size() < 2) GTEST_SKIP() << "this machine has one instruction set";
  succeed("helmholtz train bars --steps 100 --out run");
  succeed(fmt::format("HELMHOLTZ_INSTRUCTION_SET={} helmholtz train bars --steps 200 --out run",
                      instruction_sets()[1]));
  EXPECT_THAT(RunFile("run/run.h5").identity().platforms,
              testing::ElementsAre(HasSubstr(instruction_sets()[0]), HasSubstr("from step 100")));
  EXPECT_THAT(succeed("helmholtz status run"), HasSubstr("another processor or build"));
}

// Another processor may find any axis the other way round, as this run seems to have done.
TEST_F(Resume, KeepsTheWhiteningThatTheRunWasSavedWith) {
  write_real_table("table.csv", 2000);
  const std::string train =
      "helmholtz train --model energy --objective score-matching --data table.csv --decay none "
      "--eval-every 0 --shards 2 ";
  succeed(train + "--steps 500 --out run && mkdir turned");
  const RunFile file("run/run.h5");
  Checkpoint saved = file.checkpoint();
  const View matrix = saved.state["whitening/matrix"];
  for (size_t r = 0; r < matrix.rows; ++r) matrix[r][0] = -matrix[r][0];
  float* weights = saved.state["hierarchy/layer1/weights"].data;
  for (size_t c = 0; c < matrix.cols; ++c) {
    for (const size_t place : {c, c + saved.state.moment_distance()}) weights[place] *= -1;
  }
  write_run_file("turned/run.h5", file.identity(), file.profile(),
                 {Status::stopped, saved.step, saved.state, std::nullopt, saved.history}, &saved);
  const auto loss = [](const std::string& run) {
    return json_of("helmholtz evaluate --samples 1 " + run)["score_matching_loss"].get<double>();
  };
  EXPECT_NEAR(loss("turned"), loss("run"), 1e-4);
  for (const char* run : {"run", "turned"})
    succeed("mpirun -n 2 " + train + "--steps 550 --out " + run);
  EXPECT_NEAR(loss("turned"), loss("run"), 1e-4);
}

TEST_F(Resume, UsesOneCoreThoughNoThreadVariableIsSet) {
  write_real_table("table.csv", 2000, 300);
  const Process process(
      "exec env -u OMP_NUM_THREADS -u OPENBLAS_NUM_THREADS helmholtz train --model energy --data "
      "table.csv --steps 1e9 --checkpoint-every 50ms --out run");
  const auto ticks_of_other_threads = [&](uint64_t step) {
    EXPECT_TRUE(eventually([&] { return has_reached("run", step); }));
    uint64_t ticks = 0;
    for (const auto& thread : fs::directory_iterator(fmt::format("/proc/{}/task", process.id()))) {
      if (thread.path().filename() != std::to_string(process.id()))
        ticks += parse_count(split(read_file(thread.path() / "stat"), " ")[13]);
    }
    return ticks;
  };
  const uint64_t before = ticks_of_other_threads(50);
  EXPECT_LE(ticks_of_other_threads(250), before + 1);
}

}  // namespace
}  // namespace helmholtz
