#include <cmath>
#include <csignal>
#include <nlohmann/json.hpp>

#include "run/work_list.h"
#include "store/survey.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

using Studies = InScratch;
using testing::HasSubstr;

const std::string kSmall = " bars --bars-size 4 --hidden 10-2 --final-examples 500 ";

std::vector<double> stored(const std::string& study, const char* name) {
  return hdf5::Node::open(study_file_in(study))[name].values<double>();
}

TEST_F(Studies, GiveEachSeedTheRunThatTrainGivesOnAnyRanks) {
  const std::string options = kSmall + "--steps 3000 --seeds 1-4 --sweep shards=1,2,4 --out ";
  EXPECT_THAT(succeed("helmholtz study" + options + "local --jobs 3"), HasSubstr("12 finished"));
  succeed("mpirun -n 5 helmholtz study" + options + "ranks");
  succeed("helmholtz train" + kSmall + "--steps 3000 --seed 3 --shards 4 --out alone");
  expect_same_runs("alone", "ranks/shards=4/seed-3");
  expect_refusal("helmholtz sample ranks --count 1 --out a.csv", "such as ranks/shards=1/seed-1");
  const std::vector<double> values = stored("local", "free_energy");
  EXPECT_EQ(values, stored("ranks", "free_energy"));
  EXPECT_EQ(std::set(values.begin(), values.end()).size(), 12) << "chains differ from each other";
  EXPECT_EQ(hdf5::Node::open("local/study.h5")["free_energy"].shape(), (std::vector<size_t>{3, 4}));
}

TEST_F(Studies, LeaveNoRankIdleBehindALongRun) {
  Process study("exec mpirun -n 2 helmholtz study" + kSmall +
                "--seeds 1 --sweep steps=1e11,10,20,30,40 --out study");
  EXPECT_TRUE(eventually([] { return has_reached("study/steps=40/seed-1", 40); }));
  study.signal(SIGUSR1);
  EXPECT_EQ(study.wait().status, 75);
  EXPECT_THAT(succeed("helmholtz status study"), HasSubstr("1 stopped, 4 finished"));
}

TEST_F(Studies, AreFinishedByAnyOneTaskOfAnArrayHoweverManyWorkersItHas) {
  const std::string study =
      "helmholtz study" + kSmall + "--steps 10 --seeds 1-150 --jobs 140 --out study";
  EXPECT_THAT(succeed("SLURM_ARRAY_TASK_COUNT=3 SLURM_ARRAY_TASK_ID=2 " + study),
              HasSubstr("150 finished"));
}

TEST_F(Studies, OfferRunsEvenlyToTheTeamsOfALargeJob) {
  for (const size_t size : {1, 8, 16}) {
    const size_t teams = 4096 / size;
    std::vector<size_t> by_run(teams);
    std::vector<size_t> by_team(teams);
    for (size_t i = 0; i < teams * teams; ++i) {
      if (!is_offered(i / teams, {4096 + i % teams * size, 8192, 4096}, size)) continue;
      ++by_run[i / teams];
      ++by_team[i % teams];
    }
    EXPECT_THAT(by_run, testing::Each(128));
    EXPECT_THAT(by_team, testing::Each(128));
  }
}

TEST_F(Studies, GrowByMoreSeedsVariantsAndStepsAndRefuseOtherChanges) {
  const std::string study = "helmholtz study" + kSmall;
  succeed(study + "--steps 500 --seeds 1-2 --sweep rate=0.1 --out grown");
  const auto written = fs::last_write_time("grown/rate=0.1/seed-1/run.h5");
  succeed(study + "--steps 500 --seeds 1-3 --sweep rate=0.1,0.2 --sweep batch=1,2 --out grown");
  EXPECT_EQ(fs::last_write_time("grown/rate=0.1/seed-1/run.h5"), written);
  expect_refusal(study + "--steps 500 --seeds 9 --sweep rate=0.1 --data-seed 5 --out grown",
                 "--data-seed was 0 and is now 5");
  expect_refusal(study + "--steps 20 --seeds 1-3 --sweep rate=0.5 --out grown", "other --steps");
  expect_refusal(study + "--steps 900 --seeds 4 --sweep rate=0.1,0.2 --sweep batch=1,2 --out grown",
                 "other --steps");
  for (const char* folder : {"grown", "whole"})
    succeed(study + "--steps 900 --seeds 1-3 --sweep rate=0.1,0.2 --sweep batch=1,2 --out " +
            folder);
  EXPECT_EQ(succeed("helmholtz summary grown --format csv"),
            succeed("helmholtz summary whole --format csv"));
}

TEST_F(Studies, AddOnlyTheRunsThatAreAskedForAndPairThemBySeed) {
  const std::string study = "helmholtz study" + kSmall + "--steps 300 ";
  succeed(study + "--seeds 1-3 --sweep rate=0.1 --out study");
  EXPECT_THAT(succeed(study + "--seeds 2-4 --sweep rate=0.2 --out study"),
              HasSubstr("study.h5: 6 finished\n"));
  const std::vector<double> values = stored("study", "free_energy");
  EXPECT_TRUE(std::isnan(values.at(3)) && std::isnan(values.at(4)));
  const auto pair = json_of("helmholtz summary study")["comparisons"][0];
  EXPECT_EQ(pair["pairs"], 2);
  EXPECT_NEAR(pair["difference"], (values[5] - values[1] + values[6] - values[2]) / 2, 1e-9);
  succeed("helmholtz evaluate study --samples 2 && helmholtz report study");
}

TEST_F(Studies, ExtendSomeVariantsAndSaySo) {
  const std::string study = "helmholtz study" + kSmall + "--seeds 1-2 ";
  succeed(study + "--steps 300 --sweep rate=0.1,0.2 --out study");
  EXPECT_THAT(succeed(study + "--steps 700 --sweep rate=0.2 --out study"),
              testing::AllOf(HasSubstr("rate=0.1 steps=300"), HasSubstr("rate=0.2 steps=700"),
                             HasSubstr("4 finished")));
  succeed(study + "--steps 700 --rate 0.2 --out whole");
  expect_same_runs("study/rate=0.2/seed-2", "whole/default/seed-2");
  EXPECT_EQ(header_of("study/rate=0.1/seed-2").step, 300);
  EXPECT_THAT(succeed(study + "--steps 300 --sweep rate=0.1,0.3 --out study"),
              HasSubstr("6 finished"));
}

TEST_F(Studies, RetireAVariantWithoutLosingItsFiles) {
  const std::string study =
      "helmholtz study" + kSmall + "--steps 300 --sweep rate=0.1,0.2 --out study --seeds ";
  succeed(study + "1-2");
  const std::string before = succeed("helmholtz summary study --format csv");
  EXPECT_EQ(succeed("helmholtz retire study --variant rate=2e-1"), "Retired rate=0.2\n");
  EXPECT_EQ(json_of("helmholtz summary study")["variants"].size(), 1);
  EXPECT_THAT(succeed("helmholtz status study"), HasSubstr("2 finished\nRetired: rate=0.2"));
  expect_refusal("helmholtz retire study --variant rate=0.1", "no variant");
  expect_refusal("helmholtz retire study --variant rate=0.5", "no variant with rate=0.5");
  succeed("helmholtz retire study --variant rate=0.2 --undo");
  EXPECT_EQ(succeed("helmholtz summary study --format csv"), before);
  succeed("helmholtz retire study --variant rate=0.1");
  EXPECT_THAT(succeed(study + "1-3"), HasSubstr("3 finished"));
  succeed("helmholtz evaluate study --samples 2");
  EXPECT_FALSE(fs::exists("study/rate=0.1/seed-3") ||
               fs::exists("study/rate=0.1/seed-1/evaluations"));
}

TEST_F(Studies, RefuseChangedDataUnderASweepOfItsPreparation) {
  const std::string study =
      "helmholtz study --data table.csv --binarize threshold --steps 5 --seeds 1 --out study "
      "--sweep threshold=";
  write_real_table("table.csv", 50);
  succeed(study + "0,0.5 && helmholtz evaluate study --data table.csv --samples 5");
  for (const auto& variant : nlohmann::json(json_of("helmholtz summary study")["variants"]))
    EXPECT_EQ(variant["measured"], 1);
  write_real_table("table.csv", 51);
  expect_refusal(study + "1", "--data holds other data");
}

TEST_F(Studies, CheckEveryVariantBeforeAnyRunStarts) {
  expect_refusal("helmholtz study bars --seeds 1-2 --sweep batch=1,0 --out study", "--batch");
  expect_refusal("helmholtz study bars --seeds 1-2 --sweep data=bars,missing.csv --out study",
                 "missing.csv");
  expect_refusal("helmholtz study bars --seeds 1-1e9 --out study", "limit");
  EXPECT_FALSE(fs::exists("study"));
}

TEST_F(Studies, GoOnPastADivergedRunAndCountIt) {
  succeed("helmholtz study" + kSmall +
          "--steps 3000 --seeds 1-3 --sweep rate=1e39,0.1 --out study");
  EXPECT_EQ(stored("study", "diverged"), (std::vector<double>{1, 1, 1, 0, 0, 0}));
  const auto summary = json_of("helmholtz summary study --target 1000");
  EXPECT_EQ(summary["variants"][0]["diverged"], 3);
  EXPECT_EQ(summary["variants"][0]["success_rate"], 0);
  EXPECT_EQ(summary["variants"][1]["median_steps_to_target"], 3000);
  EXPECT_EQ(summary["comparisons"][0]["probability_of_improvement"], 1);
  EXPECT_EQ(shell("helmholtz train bars --rate 1e39 --out run").status, 1);
  EXPECT_EQ(header_of("run").status, Status::diverged);
}

TEST_F(Studies, StopAndResumeAndShareAFolderWithAnotherJob) {
  const std::string study = "helmholtz study" + kSmall + "--steps 3e5 --seeds 1-8 --out ";
  Process first("exec " + study + "study --checkpoint-every 10ms");
  ASSERT_TRUE(eventually([] { return has_reached("study/default/seed-2", 1); }));
  first.signal(SIGTERM);
  EXPECT_EQ(first.wait().status, 75);
  Process second(study + "study");
  EXPECT_THAT(succeed(study + "study"), HasSubstr("8 finished"));
  EXPECT_EQ(second.wait().status, 0);
  succeed(study + "whole");
  EXPECT_EQ(stored("study", "free_energy"), stored("whole", "free_energy"));
}

TEST_F(Studies, DoNotCountAHalfWrittenResult) {
  const std::string study = "helmholtz study" + kSmall + "--steps 500 --seeds 1-3 --out study";
  succeed(study + " && truncate -s 9000 study/default/seed-2/run.h5");
  EXPECT_THAT(succeed("helmholtz status study"), HasSubstr("2 finished, 1 damaged"));
  const Ended again = shell(study);
  EXPECT_EQ(again.status, 2);
  EXPECT_EQ(occurrences(again.err, "seed-2/run.h5 is damaged"), 1);
  EXPECT_EQ(stored("study", "finished"), (std::vector<double>{1, 0, 1}));
}

TEST_F(Studies, StoreEachRunsEvaluationForTheSummary) {
  write_binary_table("table.csv", 300);
  write_binary_table("other.csv", 50);
  succeed(
      "helmholtz study --data table.csv --hidden 6 --rate 0.002 --lasso 0 --steps 2000 --seeds 1-3 "
      "--out study");
  const auto rows = json_of("mpirun -n 2 helmholtz evaluate study --data other.csv --samples 2000");
  const auto alone =
      json_of("helmholtz evaluate study/default/seed-2 --data other.csv --samples 2000");
  EXPECT_EQ(rows[1]["log_likelihood_nats"], alone["log_likelihood_nats"]);
  EXPECT_NEAR(alone["log_likelihood_nats"], alone["exact_log_likelihood_nats"], 0.05);
  double mean = 0;
  for (const auto& row : rows) mean += row["log_likelihood_nats"].get<double>() / 3;
  const auto summary = json_of("helmholtz summary study --metric log_likelihood_nats");
  EXPECT_NEAR(summary["variants"][0]["mean"], mean, 1e-9);
  EXPECT_THAT(summary["split"].get<std::string>(), HasSubstr("other"));
  EXPECT_EQ(json_of("helmholtz summary study --metric valid/free_energy")["split"], "valid");
  succeed(
      "helmholtz study --data table.csv --hidden 6 --rate 0.002 --lasso 0 --steps 2000 --seeds 4 "
      "--out study");
  EXPECT_EQ(json_of("helmholtz summary study")["split"], "valid")
      << "the new seed has no evaluation";
  expect_refusal("helmholtz summary study --metric beauty", "no run has 'beauty'");
}

}  // namespace
}  // namespace helmholtz
