// Version 0.2.0 wrote the runs, the study and the evaluations in fixtures/format1.
#include <nlohmann/json.hpp>

#include "core/text.h"
#include "experiment/options.h"
#include "formats/checksum.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

using testing::HasSubstr;

class FormatOne : public InScratch {
 protected:
  void SetUp() override {
    InScratch::SetUp();
    copy_fault_inputs();
    fs::copy(source_file("tests/fixtures/format1"), ".", fs::copy_options::recursive);
  }
};

TEST_F(FormatOne, StoppedRunGoesOnWithTheDefaultsThatItBeganWith) {
  EXPECT_THAT(succeed("helmholtz train --data bits-train.csv --out stopped 2>&1"),
              HasSubstr("from step 1756"));
  const Assignments settings = describe(RunFile("stopped/run.h5").identity().settings);
  for (const auto& [name, value] : Assignments{{"hidden", "16-16-16"},
                                               {"steps", "10000"},
                                               {"lasso", "0.06"},
                                               {"eval-every", "1000"},
                                               {"prior-rows", "0"},
                                               {"defaults", "0.2"}}) {
    EXPECT_EQ(settings.at(name), value);
  }
  // What version 0.2.0 gave without the stop.
  EXPECT_NEAR(value_of(RunFile("stopped/run.h5").results().at("valid"), "log_likelihood"), -8.242,
              0.001);
  expect_refusal("helmholtz train --data bits-train.csv --prior-rows 2 --out stopped",
                 "--prior-rows was 0");
}

TEST_F(FormatOne, RunKeepsTheGuessThatItsFileWasReadBy) {
  EXPECT_THAT(succeed("helmholtz train --model energy --data likert-no-header.csv --steps 50 --out "
                      "energy 2>&1"),
              HasSubstr("49 rows"));
  succeed("helmholtz evaluate energy --samples 1 && helmholtz sample energy --count 3 --out s.csv");
}

TEST_F(FormatOne, StudyKeepsItsEvaluationsAndGrows) {
  const auto before = json_of("helmholtz summary study");
  EXPECT_EQ(before["split"], "test-20");
  EXPECT_NEAR(before["variants"][0]["mean"], (-10.802130015692557 - 10.886327705707446) / 2, 1e-12);
  EXPECT_EQ(before["best"], "rate=0.02");
  succeed("helmholtz report study");
  const std::string study =
      "helmholtz study --data bits-train.csv --test bits-test.csv --hidden 4 --decay none "
      "--eval-every 100 "
      "--seeds 1-3 --sweep rate=0.01,0.02,0.03 --out study --steps ";
  EXPECT_THAT(succeed(study + "200"), HasSubstr("9 finished"));
  EXPECT_EQ(json_of("helmholtz summary study --metric test-20/")["variants"][0]["mean"],
            before["variants"][0]["mean"]);
  EXPECT_THAT(succeed("rm study/study.h5; " + study + "300"), HasSubstr("9 finished"));
  EXPECT_EQ(header_of("study/rate=0.01/seed-1").step, 300);
}

// Its name has the checksum of its data's path, which is another one here.
TEST_F(FormatOne, EvaluationGoesOnFromItsProgress) {
  const fs::path saved = files_in("evaluating/evaluations", ".h5").at(0);
  fs::rename(saved,
             saved.parent_path() / fmt::format("bits_test_{:08x}-100000.h5",
                                               checksum(fs::absolute("bits-test.csv").string())));
  const Ended ended =
      shell("helmholtz evaluate evaluating --data bits-test.csv --samples 100000 --format json");
  EXPECT_THAT(ended.err, HasSubstr("at 38%"));
  EXPECT_NEAR(nlohmann::json::parse(ended.out)["log_likelihood_nats"], -12.429686239467811, 1e-4);
}

// Without that value, an old run would take the new option's default.
TEST_F(FormatOne, LacksOnlyOptionsThatSayWhatTheirAbsenceMeans) {
  const std::vector<std::string> first_options = split(
      "model data valid test data-seed drop-columns image-shape binarize threshold white bars-size "
      "bar-probability "
      "noise-probability shuffle-pixels final-examples patch-size patches max-image-side "
      "dimensions contrast training hidden "
      "initial-weights data-bias hidden-bias recognition-bias nonnegative-every nonlinearity "
      "constraint epsilon learn-epsilon "
      "seed steps batch algorithm samples recognition-phase probes optimizer rate recognition-rate "
      "decay momentum weight-decay "
      "lasso shards average-every eval-every eval-examples eval-samples patience snapshot-every "
      "checkpoint-every max-time",
      " ");
  for (const Option& option : all_options())
    EXPECT_EQ(option.absent.empty(), std::ranges::count(first_options, option.name) == 1)
        << option.name;
}

}  // namespace
}  // namespace helmholtz
