// With no option, a model must be at least as good as independent bits, on any number of rows.
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "math/random.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

using SmallData = InScratch;

void write_rows(const fs::path& path, const Rows& rows) {
  std::string text;
  for (const auto& row : rows) text += fmt::format("{}\n", fmt::join(row, ","));
  write_file(path, text);
}

double cost_as_independent_bits(const Rows& train, const Rows& test) {
  double nats = 0;
  for (size_t c = 0; c < train[0].size(); ++c) {
    double ones = 0.5;
    for (const auto& row : train) ones += row[c];
    const double on = ones / double(train.size() + 1);
    for (const auto& row : test) nats -= std::log(row[c] == 1 ? on : 1 - on) / double(test.size());
  }
  return nats;
}

// The default model's test cost over that of independent bits.
double relative_cost(const Rows& train, const Rows& test) {
  write_rows("train.csv", train);
  write_rows("test.csv", test);
  succeed("rm -rf run; helmholtz train --data train.csv --out run");
  return -json_of("helmholtz evaluate run --data test.csv --samples 100")["log_likelihood_nats"]
              .get<double>() /
         cost_as_independent_bits(train, test);
}

TEST_F(SmallData, WithNothingToLearnCostsNoMoreThanIndependentBits) {
  Stream stream(1, Purpose::test_data, 0, 0);
  const auto noise = [&](size_t count) {
    Rows rows(count, std::vector<float>(60));
    for (auto& row : rows) {
      for (size_t c = 0; c < row.size(); ++c)
        row[c] = stream.uniform() < 0.01 * double(c + 1) ? 1 : 0;
    }
    return rows;
  };
  for (const size_t rows : {30, 100, 300})
    EXPECT_LT(relative_cost(noise(rows), noise(2000)), 1.01) << rows;
}

TEST_F(SmallData, FromThePublicSetsBeatsIndependentBits) {
  if (public_data().empty())
    GTEST_SKIP() << "the public data is not here; see docs/architecture.md";
  for (const char* pattern :
       {"dna/dna_{}.amat.gz", "adult/adult_{}.amat.gz", "twenty/baudio_{}.csv.gz"}) {
    Rows train = rows_in(public_data() / fmt::format(fmt::runtime(pattern), "train"));
    Rows test = rows_in(public_data() / fmt::format(fmt::runtime(pattern), "test"));
    test.resize(1000);
    for (const size_t rows : {300, 100, 30}) {
      train.resize(rows);
      EXPECT_LT(relative_cost(train, test), rows < 300 ? 1.01 : 1) << pattern << rows;
    }
  }
}

TEST_F(SmallData, IsEvaluatedBesideItsBaseline) {
  copy_fault_inputs();
  succeed("helmholtz train --data bits-train.csv --valid bits-valid.csv --steps 5 --out run");
  const double expected =
      -cost_as_independent_bits(rows_in("bits-train.csv"), rows_in("bits-test.csv"));
  fs::remove("bits-train.csv");
  EXPECT_NEAR(json_of("helmholtz evaluate run --data bits-test.csv --samples 5")
                  ["baseline_log_likelihood_nats"],
              expected, 1e-9);

  write_real_table("real.csv", 500, 4);
  succeed("helmholtz train --model energy --data real.csv --holdout 0 --steps 5 --out energy");
  const double gaussian_entropy = 4 * (1 + std::log(2 * std::numbers::pi)) / 2;
  EXPECT_NEAR(json_of("helmholtz evaluate energy --samples 1")["baseline_log_likelihood_nats"],
              -gaussian_entropy, 1e-4);
}

}  // namespace
}  // namespace helmholtz
