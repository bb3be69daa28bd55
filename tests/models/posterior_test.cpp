// Annealed likelihoods and mixtures of seeds, against enumeration.
#include "models/helmholtz/posterior.h"

#include "models/helmholtz/enumeration.h"
#include "models/helmholtz/free_energy.h"
#include "tests/reference/plain_machine.h"
#include "tests/support/program.h"
#include "tests/support/scratch.h"

namespace helmholtz {
namespace {

// Recognition is random, and so sure of the wrong causes.
TEST(Annealed, LikelihoodsAreThoseOfEnumerationWhereImportanceSamplingFails) {
  constexpr size_t kRows = 60;
  for (const Laterals laterals : {Laterals::none, Laterals::all}) {
    const State state = reference::random_machine(60, {12, 4}, 7, 1.5F, laterals);
    const Machine machine = machine_in(state);
    Stream stream(1, Purpose::sampling, 0, 0);
    Sweep dreams;
    dreams.dream(machine, kRows, stream);
    Enumeration enumeration(machine);
    Posterior posterior(machine);
    const Matrix sampled =
        score_examples(machine, {.bits = dreams[0].states}, Score::log_likelihood_in_nats, 1000, 1);
    double error = 0;
    double error_of_sampling = 0;
    for (size_t r = 0; r < kRows; ++r) {
      const ConstBits row = dreams[0].states.view().slice(r, 1);
      const double exact = enumeration.log_probability({row});
      error += (posterior.log_likelihood({row}, stream).nats - exact) / kRows;
      error_of_sampling += (*sampled[r] - exact) / kRows;
    }
    EXPECT_NEAR(error, 0, 0.1);
    EXPECT_LT(error_of_sampling, -5);
  }
}

using AnnealedRuns = InScratch;

TEST_F(AnnealedRuns, AreWithinATenthOfANatOnPublicData) {
  if (public_data().empty()) GTEST_SKIP() << "the public data is not there";
  for (const std::string name : {"caltech101_silhouettes", "dna"}) {
    const std::string files = public_data() / name / name;
    succeed(fmt::format("helmholtz train --data {}_train.amat.gz --hidden 16 --steps 3000 --out {}",
                        files, name));
    const nlohmann::json figures = json_of(fmt::format(
        "helmholtz evaluate {} --data {}_test.amat.gz --exact --examples 600", name, files));
    EXPECT_NEAR(figures["log_likelihood_nats"], figures["exact_log_likelihood_nats"], 0.1) << name;
    EXPECT_LT(figures["log_likelihood_shortfall_nats"], 0.1);
  }
}

TEST_F(AnnealedRuns, MixTheirSeedsAndForgetTheMixtureWhenOneChanges) {
  write_binary_table("table.csv", 400);
  write_binary_table("test.csv", 30);
  const std::string study =
      "helmholtz study --data table.csv --hidden 4 --decay none --eval-every 0 --out study ";
  succeed(study + "--steps 100 --seeds 1-3");
  const Examples rows = read_examples("test.csv", {.binary = true});
  std::vector<double> probabilities(rows.count());
  for (const int seed : {1, 2, 3}) {
    const State state =
        RunFile(fmt::format("study/default/seed-{}/run.h5", seed)).parameters(Parameters::best);
    for (size_t r = 0; r < rows.count(); ++r)
      probabilities[r] += std::exp(reference::log_likelihood(machine_in(state), *rows.bits[r])) / 3;
  }
  double exact = 0;
  for (const double probability : probabilities) exact += std::log(probability) / 30;

  const std::string evaluate = " evaluate study --ensemble --data test.csv";
  EXPECT_NEAR(json_of("helmholtz" + evaluate + " --samples 20000")["log_likelihood_nats"], exact,
              0.01);
  const nlohmann::json mixed = json_of(on_ranks(2) + evaluate);
  EXPECT_NEAR(mixed["log_likelihood_nats"], exact, 0.03);
  EXPECT_EQ(mixed["members"], 3);
  const auto stored = [] { return json_of("helmholtz summary study")["ensembles"]; };
  EXPECT_EQ(stored().at(1)["log_likelihood_nats"], mixed["log_likelihood_nats"]);
  EXPECT_THAT(succeed("helmholtz summary study"), testing::HasSubstr("The mixture of the seeds"));

  succeed(study + "--steps 100 --seeds 1-4");
  EXPECT_TRUE(stored().empty());
  EXPECT_EQ(json_of("helmholtz" + evaluate)["members"], 4);
  succeed(study + "--steps 200 --seeds 1-4");
  EXPECT_TRUE(stored().empty());
  expect_refusal("helmholtz evaluate study/default/seed-1 --ensemble",
                 "mixes the seeds of a study");
}

}  // namespace
}  // namespace helmholtz
