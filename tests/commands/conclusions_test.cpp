// Which figures are pooled, compared and chosen by.
#include <nlohmann/json.hpp>

#include "analysis/summary.h"
#include "core/clock.h"
#include "models/evaluation.h"
#include "run/pacer.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

using testing::HasSubstr;
using testing::Not;

class Conclusions : public InScratch {
 protected:
  void SetUp() override {
    InScratch::SetUp();
    copy_fault_inputs();
  }

  const std::string study = "helmholtz study --data bits-train.csv --out study ";
};

// For each variant its seeds' free energies on validation, where NaN is a seed that diverged. On
// the test split they are the other way round.
Survey survey_of(const std::vector<std::vector<double>>& variants) {
  Survey found;
  found.study.seeds.resize(variants[0].size());
  for (const std::vector<double>& costs : variants) {
    const size_t variant = found.study.variants.size();
    found.study.variants.push_back(
        {{{{"hidden", std::to_string(variant + 1)}},
          resolve({{"data", "table"}, {"eval-samples", "1"}}).settings}});
    for (const double cost : costs) {
      RunRecord& run = found.runs.emplace_back(RunRecord{.variant = variant,
                                                         .seed = found.runs.size() % costs.size(),
                                                         .state = RunState::diverged});
      if (std::isnan(cost)) continue;
      run.state = RunState::finished;
      run.results["valid"] = {{{"free_energy", "bits", cost}}, {DataRole::valid, "some rows"}};
      run.results["test-1000"] = {{{"free_energy", "bits", 100 - cost}},
                                  {DataRole::test, "other rows"}};
    }
  }
  return found;
}

Summary summary_of(const Survey& found) {
  return summarise(found, choose_metric(found, ""), std::nullopt);
}

TEST_F(Conclusions, RankVariantsByTheirMedianOnValidationAndReportTheWinnersTestFigure) {
  const Summary summary = summary_of(survey_of({{5, 6, 7}, {4, 3, 50}, {9, 8, 1}}));
  EXPECT_EQ(summary.metric.source, "test-1000");
  EXPECT_THAT(summary.selection.ranking, testing::ElementsAre(1, 0, 2));
  EXPECT_EQ(summary.best_on_validation.value, 4);
  EXPECT_EQ(summary.best_on_test.value, 96);
}

TEST_F(Conclusions, CountFailedSeedsAgainstAVariant) {
  constexpr double kLost = kNotANumber;
  EXPECT_THAT(
      summary_of(survey_of({{1, kLost, kLost}, {2, 7, kLost}, {5, 6, 7}})).selection.ranking,
      testing::ElementsAre(2, 1, 0));
  EXPECT_EQ(summary_of(survey_of({{1, kLost, kLost}, {kLost, 2, kLost}})).best(), nullptr);
}

TEST_F(Conclusions, ChooseOnValidationWhateverElseWasEvaluated) {
  succeed(study +
          "--valid bits-valid.csv --test bits-test.csv --steps 2000 --lasso 0 --eval-every 0 "
          "--seeds 1-3 --sweep hidden=6,64");
  const auto on_validation = json_of("helmholtz summary study");
  succeed("helmholtz evaluate study --data bits-train.csv --samples 200");
  EXPECT_EQ(json_of("helmholtz summary study")["split"], "valid");
  succeed("helmholtz evaluate study --samples 100 && helmholtz report study");
  const auto summary = json_of("helmholtz summary study");
  EXPECT_EQ(summary["best"], "hidden=6");
  EXPECT_EQ(summary["best_validation_median"], on_validation["variants"][0]["median"]);
  EXPECT_EQ(summary["best_tested_by"], "test-100/log_likelihood_nats");
  EXPECT_EQ(summary["best_test_median"], summary["variants"][0]["median"]);
  EXPECT_THAT(
      read_file("study/report.html"),
      HasSubstr(
          "is hidden=6, chosen by its median log-likelihood in nats, on the validation split"));
}

TEST_F(Conclusions, NeverRankOrDifferenceFiguresOfDifferentThings) {
  write_real_table("real.csv", 200);
  for (const char* options : {"--data bits-train.csv --sweep drop-columns=1,1-12",
                              "--data bits-train.csv --sweep data-seed=1,2",
                              "--data real.csv --model energy --sweep dimensions=2,6",
                              "--data real.csv --model energy --sweep contrast=0,0.5",
                              "--data grey-train.npy --sweep binarize=threshold,once",
                              "--data bars --final-examples 50 --sweep bars-size=3,4"}) {
    succeed(
        fmt::format("rm -rf study; helmholtz study {} --steps 20 --seeds 1-2 --out study && "
                    "helmholtz report study",
                    options));
    const auto summary = json_of("helmholtz summary study");
    EXPECT_TRUE(summary["best"].is_null() && summary["comparisons"].empty()) << options;
    EXPECT_THAT(read_file("study/report.html"),
                testing::AllOf(HasSubstr("None of the 2 variants is called best"),
                               Not(HasSubstr("The effect of"))));
    EXPECT_THAT(succeed("helmholtz summary study --format csv"), Not(HasSubstr("difference")));
  }
}

TEST_F(Conclusions, CountAnEvaluationOnlyForTheParametersAndDataThatMadeIt) {
  const std::string small = study + "--steps 100 --seeds 1-2 --test ";
  const std::string evaluate_and_delete =
      " && helmholtz evaluate study --samples 5 && rm study/study.h5 study/*/*/run*.h5";
  succeed(small + "bits-test.csv" + evaluate_and_delete);
  succeed(small + "bits-test.csv --rate 0.5");
  EXPECT_EQ(json_of("helmholtz summary study")["split"], "valid") << "other parameters";
  succeed("true" + evaluate_and_delete + " && " + small + "bits-valid.csv --rate 0.5");
  EXPECT_EQ(json_of("helmholtz summary study")["split"], "valid")
      << "the same parameters, and other data";

  succeed(
      "cp bits-test.csv new.csv && helmholtz evaluate study --data new.csv --samples 5 && mv "
      "study/default/seed-1/evaluations kept && "
      "sed -i 2d new.csv && helmholtz evaluate study --data new.csv --samples 5 && cp kept/* "
      "study/default/seed-1/evaluations");
  EXPECT_EQ(json_of("helmholtz summary study")["variants"][0]["measured"], 1)
      << "a file that changed between seeds";
}

TEST_F(Conclusions, CheckEachRunAgainstItsVariantBeforeAnythingIsWritten) {
  const std::string small = study + "--steps 20 ";
  succeed(small + "--hidden 1 --seeds 1-3 && rm study/study.h5");
  expect_refusal(small + "--hidden 8 --seeds 1-6", "--hidden was 1 and is now 8");
  expect_refusal(small + "--hidden 8 --seeds 4-6", "--hidden was 1 and is now 8");
  EXPECT_FALSE(fs::exists("study/study.h5") || fs::exists("study/default/seed-4"));
  succeed(small +
          "--hidden 1 --seeds 1-3 && helmholtz train --data bits-train.csv --steps 20 --seed 2 "
          "--out other && "
          "cp other/run.h5 study/default/seed-2");
  EXPECT_THAT(succeed("helmholtz status study"), HasSubstr("2 finished, 1 foreign"));
  EXPECT_EQ(json_of("helmholtz summary study")["variants"][0]["measured"], 2);
}

TEST_F(Conclusions, AdoptRunsWhoseFolderHasAnEarlierName) {
  const std::string small = study + "--steps 20 --seeds 1-2 ";
  succeed(small + "--rate 0.01 && " + small + "--sweep rate=0.01,0.02 && rm study/study.h5");
  const auto written = fs::last_write_time("study/default/seed-1/run.h5");
  EXPECT_THAT(succeed(small + "--sweep rate=0.01,0.02"), HasSubstr("4 finished"));
  EXPECT_FALSE(fs::exists("study/rate=0.01"));
  EXPECT_EQ(fs::last_write_time("study/default/seed-1/run.h5"), written);
}

TEST_F(Conclusions, FinishEachOfSeveralEvaluationsAtOnce) {
  succeed(study + "--steps 20 --hidden 12 --seeds 1-4");
  const std::string evaluate = "helmholtz evaluate study --format json --samples 3000 --data ";
  Process first(evaluate + "bits-test.csv");
  Process same(evaluate + "bits-test.csv");
  Process other(evaluate + "bits-valid.csv");
  for (Process* process : {&first, &same, &other}) {
    const Ended ended = process->wait();
    EXPECT_EQ(ended.status, 0) << ended.err;
    EXPECT_EQ(occurrences(ended.out, "\"log_likelihood_nats\": -"), 4);
  }
  fs::remove_all("study/default/seed-3");
  EXPECT_EQ(shell(evaluate + "bits-test.csv").status, 75) << "one run could not be evaluated";
}

TEST_F(Conclusions, GoByEachFiguresOwnDirection) {
  succeed(study + "--steps 20 --seeds 1-2 --sweep hidden=2,3");
  for (const auto& [figure, better] :
       std::map<std::string, std::string>{{"log_likelihood", "higher"},
                                          {"log_likelihood_stderr", "lower"},
                                          {"free_energy", "lower"},
                                          {"entropy", "neither"}}) {
    const auto summary = json_of("helmholtz summary study --metric " + figure);
    EXPECT_EQ(summary["better"], better);
    EXPECT_EQ(summary["comparisons"][0]["probability_of_improvement"].is_null(),
              better == "neither");
  }
  expect_refusal("helmholtz summary study --metric entropy --target 1",
                 "neither a higher nor a lower");
}

TEST_F(Conclusions, SayThatPatienceEndedARunAndGoOnWithMore) {
  const std::string options =
      "--data bits-train.csv --lasso 0 --steps 20000 --eval-every 50 --patience ";
  EXPECT_THAT(succeed("helmholtz train " + options + "2 --out run"),
              HasSubstr("--patience 2 ran out"));
  EXPECT_EQ(hdf5::Node::open("run/run.h5").text("ended_by"), "patience");
  EXPECT_THAT(succeed("helmholtz status run"), HasSubstr("ended by --patience 2"));
  const uint64_t first_end = header_of("run").step;
  succeed("helmholtz train " + options + "6 --out run && helmholtz train " + options +
          "6 --out whole");
  EXPECT_GT(header_of("run").step, first_end);
  expect_same_runs("run", "whole");
  expect_refusal("helmholtz train " + options + "3 --out run", "--patience is now lower");

  for (const char* patience : {"2", "6"})
    succeed("helmholtz study " + options + patience + " --seeds 1-2 --out study");
  expect_same_runs("study/default/seed-1", "whole");
}

TEST_F(Conclusions, RefuseSweepsAndSnapshotsThatCanHaveNoEffect) {
  fs::copy("bits-valid.csv", "copy.csv");
  for (const char* sweep :
       {"drop-columns=1,q1", "valid=bits-valid.csv,copy.csv", "eval-every=200,300",
        "eval-examples=100,200", "patience=50,60", "nonnegative-every=0,500",
        "'rate=0.1 until 200 then 0.2,0.1 until 200 then 0.3'"}) {
    expect_refusal(study + "--steps 100 --seeds 1 --sweep " + sweep, "come to the same settings");
  }
  for (const std::string& command :
       {study + "--seeds 1 ", std::string("helmholtz train --data bits-train.csv --out run ")}) {
    expect_refusal(command + "--steps 100 --snapshot-every 101", "only 100 steps");
    succeed(command + "--steps 100");
    expect_refusal(command + "--steps 100 --snapshot-every 10", "has ended");
  }
  write_file("long.ini", "data = bits-train.csv\nsteps = 1000\nsnapshot-every = 500\n");
  succeed("helmholtz train long.ini --steps 10 --out short");
}

TEST_F(Conclusions, StartAnEvaluationAgainIfItsSavedProgressWasCutUpOtherwise) {
  static constexpr size_t kRows = 100;
  const auto sum_of_rows = [](size_t block_rows, size_t quantities) {
    const auto measure = [=](uint64_t block, const StopRequest&) {
      Tally tally(quantities);
      for (size_t row = block * block_rows; row < std::min(kRows, (block + 1) * block_rows); ++row)
        tally.add_example(std::vector(quantities, double(row)));
      return tally;
    };
    return Evaluation{divide_up(kRows, block_rows), quantities, kRows, block_rows, measure, {}};
  };
  const Team team;
  const Host host;
  for (const auto& [block_rows, quantities, recorded] :
       {std::tuple(10, 1, 10), {8, 1, 8}, {8, 1, 0}, {10, 3, 10}}) {
    PartialTally saved{1, sum_of_rows(block_rows, quantities).measure(0, never_stop),
                       uint64_t(recorded)};
    Pacer(team, host, 0)
        .complete(
            sum_of_rows(10, 1), saved, [] {}, [](const Progress&) {});
    EXPECT_EQ(saved.tally.mean(0), 49.5);
    EXPECT_EQ(saved.tally.count(), kRows);
  }
}

}  // namespace
}  // namespace helmholtz
