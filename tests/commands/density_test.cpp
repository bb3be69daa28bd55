// With no option, the energy model must be a good density of a table.
#include <nlohmann/json.hpp>
#include <numbers>
#include <numeric>

#include "data/array_file.h"
#include "math/dense.h"
#include "math/log_sum.h"
#include "math/random.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

using Density = InScratch;

Matrix gaussian_rows(size_t rows, size_t cols, uint64_t seed) {
  Matrix values(rows, cols);
  Stream(seed, Purpose::test_data, 0, 0).fill_normal(values);
  return values;
}

void save_rows(const fs::path& path, ConstView rows) {
  write_array(path, {"", rows.rows, rows.cols}, [&] { return Examples{.values = Matrix(rows)}; });
}

// The test log-likelihoods of the default model and of one Gaussian, in the data's units.
struct Likelihoods {
  double model;
  double gaussian;
};

Likelihoods fit_and_test(const std::string& train, const std::string& test,
                         const std::string& options = "") {
  succeed(fmt::format("rm -rf run; helmholtz train --model energy --data {} {} --out run", train,
                      options));
  const nlohmann::json figures = json_of("helmholtz evaluate run --data " + test);
  return {figures["log_likelihood_of_raw_data_nats"],
          figures["baseline_log_likelihood_of_raw_data_nats"]};
}

Likelihoods fit_first_rows(const Matrix& rows, size_t count) {
  save_rows("train.npy", rows.view().slice(0, count));
  save_rows("test.npy", rows.view().slice(count, rows.rows() - count));
  return fit_and_test("train.npy", "test.npy");
}

double spread_of(const Rows& rows, size_t column) {
  double squares = 0;
  for (const auto& row : rows) squares += double(row[column]) * row[column];
  return std::sqrt(squares / double(rows.size()));
}

TEST_F(Density, OfMixedLaplaceSourcesIsNearTheTruthAndSoAreItsSamples) {
  write_real_table("all.csv", 13'000);
  succeed("head -3000 all.csv > train.csv; tail -10000 all.csv > test.csv");
  const Rows test = rows_in("test.csv");
  double truth = -6 * std::numbers::ln2;
  for (const auto& row : test) {
    for (size_t c = 0; c < 6; ++c)
      truth -= std::abs(row[c] - (c > 0 ? row[c - 1] / 2 : 0)) / double(test.size());
  }
  const Likelihoods found = fit_and_test("train.csv", "test.csv");
  EXPECT_LT(found.gaussian, truth - 0.4);
  EXPECT_NEAR(found.model, truth - 0.1, 0.1);
  succeed("helmholtz sample run --count 4000 --out samples.npy");
  for (size_t c = 0; c < 6; ++c)
    EXPECT_NEAR(spread_of(rows_in("samples.npy"), c) / spread_of(test, c), 1, 0.08);
}

TEST_F(Density, OfFourClustersIsNearTheTruth) {
  const Matrix centres = gaussian_rows(4, 6, 1);
  Matrix rows = gaussian_rows(6000, 6, 2);
  double truth = 0;
  for (size_t r = 0; r < rows.rows(); ++r) {
    for (size_t c = 0; c < 6; ++c) rows[r][c] += 8 * centres[r % 4][c];
    LogSum density;
    for (size_t k = 0; k < 4; ++k) {
      double squares = 0;
      for (size_t c = 0; c < 6; ++c) squares += std::pow(rows[r][c] - 8 * centres[k][c], 2);
      density.add(-squares / 2 - 3 * std::log(2 * std::numbers::pi) - std::log(4));
    }
    if (r >= 3000) truth += density.log() / 3000;
  }
  const Likelihoods found = fit_first_rows(rows, 3000);
  EXPECT_LT(found.gaussian, truth - 2.5);
  EXPECT_NEAR(found.model, truth - 0.15, 0.2);
}

TEST_F(Density, OfGaussianDataTiesWithAGaussianEvenOnThirtyRows) {
  const Likelihoods many =
      fit_first_rows(product(gaussian_rows(3000, 10, 1), gaussian_rows(10, 10, 2)), 1000);
  EXPECT_NEAR(many.model, many.gaussian, 0.05);
  for (const size_t rows : {10, 40, 100}) {
    const Likelihoods narrow = fit_first_rows(gaussian_rows(1000, 4, 5), rows);
    EXPECT_GT(narrow.model, narrow.gaussian - 0.2) << rows;
  }
  const Likelihoods few = fit_first_rows(gaussian_rows(1030, 50, 3), 30);
  const double truth = -25 * std::log(2 * std::numbers::pi * std::numbers::e);
  EXPECT_GT(few.gaussian, truth - 4);  // 100 moments from 27 rows cost about 2.5 nats
  EXPECT_GT(few.model, few.gaussian - 0.5);
}

TEST_F(Density, OfDigitsWithNearlyConstantColumnsBeatsAGaussian) {
  if (public_data().empty())
    GTEST_SKIP() << "the public data is not here; see docs/architecture.md";
  const fs::path folder = public_data() / "optdigits";
  const Likelihoods found =
      fit_and_test(folder / "optdigits.tra.gz", folder / "optdigits.tes.gz", "--drop-columns last");
  EXPECT_GT(found.model, found.gaussian + 20);
  EXPECT_GT(found.model, -105);
}

// A skewed column, and one of whole numbers that depends on it.
Matrix skewed_rows(size_t count) {
  Matrix rows = gaussian_rows(count, 2, 4);
  for (size_t r = 0; r < count; ++r) {
    rows[r][1] = std::round(2 * std::abs(rows[r][0] + rows[r][1]));
    rows[r][0] = std::exp(rows[r][0]);
  }
  return rows;
}

TEST_F(Density, SumsToOneInTheDatasOwnUnitsUnderEveryWarp) {
  save_rows("train.npy", skewed_rows(1500));
  Matrix grid;
  std::vector<double> areas;
  for (int i = -120; i < 400; ++i) {
    for (int j = -60; j < 200; ++j) {
      grid.append(std::array{float(0.2 * std::sinh(i / 60.0)), float(j / 10.0)});
      areas.push_back(0.2 * std::cosh(i / 60.0) / 60 / 10);
    }
  }
  save_rows("grid.npy", grid);
  for (const std::string warp : {"none", "smooth", "quantiles"}) {
    const Likelihoods found = fit_and_test("train.npy", "train.npy", "--steps 1000 --warp " + warp);
    const double to_data_units =
        found.model -
        json_of("helmholtz evaluate run --data train.npy")["log_likelihood_nats"].get<double>();
    succeed("helmholtz recognize run --data grid.npy --output log-likelihood --out scores.npy");
    const Rows scores = rows_in("scores.npy");
    double mass = 0;
    for (size_t r = 0; r < areas.size(); ++r)
      mass += areas[r] * std::exp(scores[r][0] + to_data_units);
    EXPECT_NEAR(mass, 1, 0.06) << warp;
  }
}

TEST_F(Density, SamplesKeepWholeNumbersWholeAndTheReportShowsThem) {
  const Matrix rows = skewed_rows(3000);
  write_array("train.csv", {.rows = 3000, .width = 2, .names = {"income", "<visits>"}},
              [&] { return Examples{.values = rows}; });
  succeed(
      "helmholtz train --model energy --data train.csv --steps 4000 --out run; helmholtz sample "
      "run --count 3000 --out samples.csv");
  const auto share_of = [](const Rows& table, float visits) {
    return double(std::ranges::count_if(
               table, [&](const auto& row) { return row[1] == visits && row[0] < 1; })) /
           double(table.size());
  };
  const Rows samples = rows_in("samples.csv");
  for (const float visits : {0.0F, 1.0F, 2.0F, 3.0F})
    EXPECT_NEAR(share_of(samples, visits), share_of(rows_in("train.csv"), visits), 0.03) << visits;

  succeed("helmholtz report run");
  EXPECT_THAT(read_file("run/report.html"), testing::HasSubstr("&#60;visits&#62;"));
  EXPECT_THAT(read_file("run/figures/column-2.csv"), testing::HasSubstr("samples"));
}

TEST_F(Density, ThatDidNotConvergeHasNoFigureAndRanksNothing) {
  copy_fault_inputs();
  succeed(
      "helmholtz study --model energy --data cauchy-2.csv --objective score-matching "
      "--nonlinearity asinh --seeds 1-2 --sweep hidden=6,8 --out study");
  const Ended ended =
      shell("helmholtz evaluate study/hidden=6/seed-1 --annealing-steps 1 --format json");
  const nlohmann::json figures = nlohmann::json::parse(ended.out);
  EXPECT_TRUE(figures["log_likelihood_nats"].is_null());
  EXPECT_TRUE(figures["log_likelihood_of_raw_data_nats"].is_null());
  EXPECT_LT(figures["log_likelihood_low_nats"], figures["log_likelihood_high_nats"]);
  EXPECT_THAT(ended.err, testing::HasSubstr("did not converge"));
  const Ended summary = shell("helmholtz evaluate study --annealing-steps 1");
  EXPECT_THAT(summary.err, testing::HasSubstr("did not converge for 4 runs"));
  EXPECT_THAT(summary.out, testing::Not(testing::HasSubstr("The best")));
}

}  // namespace
}  // namespace helmholtz
