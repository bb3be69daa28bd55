// The energy hierarchy on problems with known answers.
#include <cmath>
#include <complex>
#include <numbers>

#include "analysis/features.h"
#include "data/array_file.h"
#include "data/patches.h"
#include "math/dense.h"
#include "models/energy/likelihood.h"
#include "models/energy/score_matching.h"
#include "models/family.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

// Student's t with four degrees of freedom, halved: a unit's density when its alpha is 2.5.
Matrix student_sources(size_t rows, size_t cols) {
  Matrix sources(rows, cols);
  Stream stream(1, Purpose::test_data, 0, 0);
  stream.fill_normal(sources);
  for (float& value : sources.view().with_padding()) {
    const double first = stream.uniform();
    value /= float(std::sqrt(-2 * std::log(first * stream.uniform())));
  }
  return sources;
}

Matrix normals(size_t rows, size_t cols) {
  Matrix values(rows, cols);
  Stream(2, Purpose::test_data, 0, 0).fill_normal(values);
  return values;
}

struct OneLayer {
  OneLayer(Matrix given, const std::vector<float>& alphas, float epsilon = 0)
      : weights(std::move(given)), beta(1, weights.cols()) {
    alpha.append(alphas);
    hierarchy = {{{Nonlinearity::student_t, weights, alpha[0], beta[0]}}, epsilon};
  }
  Figures measure(const Matrix& points, size_t chains, size_t temperatures = 0) const {
    const Examples examples{.values = points};
    const Profile profile{.whitening = {Matrix(1, 1), Matrix(1, 2)}};
    return evaluate_now(plan_energy_evaluation(hierarchy, profile, 0, examples,
                                               {points.rows(), chains, false, temperatures}));
  }

  Matrix weights;
  Matrix alpha;
  Matrix beta;
  Hierarchy hierarchy;
};

using Energy = InScratch;

TEST_F(Energy, HasTheKnownPartitionFunction) {
  Matrix weights;
  weights.append(std::array{1.0F, -0.3F});
  weights.append(std::array{0.5F, 2.0F});
  EXPECT_NEAR(value_of(OneLayer(weights, {1.5, 2.5}).measure(normals(2, 2), 2), "log_partition"),
              0.215361410872155, 1e-7);
}

TEST_F(Energy, LossIsMinusHalfTheDimensionsOnWhitenedDataWithNoLayer) {
  const Matrix rows = product(normals(5000, 7), normals(7, 7));
  const Matrix white = whiten(fit_whitening(rows, {}, 0), rows);
  EXPECT_NEAR(value_of(OneLayer(Matrix(7, 1), {0}, 0.5).measure(white, 1), "score_matching_loss"),
              -3.5, 1e-3);
}

TEST_F(Energy, LossAtTheTrueParametersIsAsPredicted) {
  const Matrix weights = normals(5, 5);
  const Figures figures =
      OneLayer(weights, std::vector(5, 2.5F))
          .measure(product(student_sources(200'000, 5), pseudo_inverse(weights)), 1);
  double squares = 0;
  for (const float weight : without_padding(weights)) squares += weight * weight;
  EXPECT_NEAR(value_of(figures, "score_matching_loss"), -squares * 4 * 5 / (2 * 7),
              4 * value_of(figures, "score_matching_loss_stderr"));
}

TEST_F(Energy, AnnealingFindsTheClosedFormInAHundredDimensions) {
  Matrix weights = orthonormalised(normals(100, 100));
  for (float& weight : weights.view().with_padding()) weight *= 0.7F;
  const OneLayer model(weights, std::vector(100, 2.5F));
  const Figures annealed = model.measure(normals(2, 100), 64, 4000);
  EXPECT_NEAR(value_of(annealed, "log_partition"),
              value_of(model.measure(normals(2, 100), 2), "log_partition"), 1);
  EXPECT_LT(value_of(annealed, "log_partition_stderr"), 0.5);
}

double amari_distance(const Matrix& unmixed) {
  double sum = 0;
  for (const Matrix& matrix : {unmixed, transpose(unmixed)}) {
    for (size_t r = 0; r < matrix.rows(); ++r) {
      const auto [least, most] = std::ranges::minmax(matrix.view().row(r));
      for (const float value : matrix.view().row(r))
        sum += std::abs(value) / std::max(-least, most);
      sum -= 1;
    }
  }
  return sum / double(2 * unmixed.rows() * (unmixed.rows() - 1));
}

TEST_F(Energy, UnmixesSixteenSourcesAndKnowsTheirLikelihood) {
  const Matrix mixing = normals(16, 16);
  write_array("mixed.npy", {"", 100'000, 16},
              [&] { return Examples{.values = product(student_sources(100'000, 16), mixing)}; });
  const std::array options{"", "--optimizer natural", "--optimizer momentum",
                           "--epsilon 0 --constraint none"};
  for (const char* option : options) {
    succeed(
        fmt::format("rm -rf run; helmholtz train --model energy --data mixed.npy --objective "
                    "score-matching {} --out run",
                    option));
    EXPECT_LT(amari_distance(product(
                  mixing, transposed(open_trained("run", Parameters::best).fitted().features()))),
              0.01)
        << option;
  }
  const TrainedModel model = open_trained("run", Parameters::best);
  for (const float alpha : model.parameters["hierarchy/layer1/alpha"].row(0))
    EXPECT_NEAR(alpha, 2.5, 0.2);
  DataLoader loader;
  const Examples& held_out = own_dataset(model, loader).valid;
  const auto measure = [&](size_t temperatures) {
    return evaluate_now(
        model.fitted().plan_evaluation(held_out, {held_out.count(), 256, false, temperatures}));
  };
  const Figures exact = measure(0);
  EXPECT_NEAR(value_of(measure(4000), "log_partition"), value_of(exact, "log_partition"), 0.1);
  const double entropy = 16 * (1.68176 - std::numbers::ln2) + log_abs_determinant(mixing);
  EXPECT_NEAR(value_of(exact, "log_likelihood_of_raw_data"), -entropy,
              4 * value_of(exact, "log_likelihood_stderr"));

  // Half of a halved t with four degrees of freedom lies within 0.3703 of zero.
  const std::vector<float> sources =
      without_padding(product(model.fitted().sample(500, 1, 0).values, pseudo_inverse(mixing)));
  EXPECT_NEAR(
      double(std::ranges::count_if(sources, [](float s) { return std::abs(s) < 0.3703; })) / 8000,
      0.5, 0.03);
}

TEST_F(Energy, WhiteningSurvivesConstantRepeatedAndBadlyScaledColumns) {
  Matrix rows = normals(3000, 5);
  for (size_t r = 0; r < rows.rows(); ++r) {
    rows[r][1] = 7.3F;
    rows[r][2] = rows[r][0];
    rows[r][3] *= 1e-3F;
    rows[r][4] = 1e3F * rows[r][4] + 5e3F;
  }
  const Whitening whitening = fit_whitening(rows, {}, 0);
  const Matrix white = whiten(whitening, rows);
  const Matrix covariance = product(transposed(white), white);
  ASSERT_EQ(white.cols(), 3);
  for (size_t i = 0; i < 9; ++i)
    EXPECT_NEAR(covariance[i / 3][i % 3] / 3000, i % 4 == 0 ? 1 : 0, 1e-3);
  EXPECT_THAT([&] { fit_whitening(rows, 4, 0); }, refuses("varies in only 3"));

  const Whitening compressed = fit_whitening(rows, {}, 0.5);
  const Matrix restored = unwhiten(compressed, whiten(compressed, rows));
  for (size_t c = 0; c < 5; ++c)
    EXPECT_NEAR(restored[9][c], rows[9][c], 1e-3 * (1 + std::abs(rows[9][c])));
}

TEST_F(Energy, HeldOutPatchesShareNoPixelWithTrainingOnes) {
  Matrix numbered(150, 203);
  for (size_t i = 0; i < size_t{150} * 203; ++i) numbered[i / 203][i % 203] = float(i);
  PatchCutter cutter({6, 1, 20'000, 2000, false}, {1, Purpose::patches, 0, 0});
  cutter.cut(numbered);
  std::vector<char> trained_on(size_t{150} * 203);
  for (const float pixel : without_padding(cutter.patches.values)) trained_on[size_t(pixel)] = 1;
  EXPECT_EQ(cutter.held_out.count(), 2000);
  for (const float pixel : without_padding(cutter.held_out.values))
    ASSERT_EQ(trained_on[size_t(pixel)], 0);
}

TEST_F(Energy, RefusesGreedyTrainingWhereItDoesNotApply) {
  write_real_table("table.csv", 2000);
  const std::string train =
      "helmholtz train --model energy --data table.csv --training greedy --out run ";
  expect_refusal(train + "--hidden 8-6", "square");
  expect_refusal(train + "--nonlinearity student-t", "monotone");
  EXPECT_FALSE(fs::exists("run"));
  const Ended midway = shell(train + "--constraint norm:2 --lasso 30 --steps 500");
  EXPECT_EQ(midway.status, 2);
  EXPECT_THAT(midway.err,
              testing::MatchesRegex("Read [^\n]*\nhelmholtz: [^\n]*ill conditioned[^\n]*\n"));
}

double mean_over_pairs(const std::vector<double>& angles) {
  double sum = 0;
  for (const double a : angles) {
    for (const double b : angles) sum += std::abs(std::remainder(a - b, 180));
  }
  return sum / double(angles.size() * (angles.size() - 1));
}

// In degrees, from the filter's power spectrum.
double orientation(std::span<const float> filter) {
  std::complex<double> sum;
  for (int k = 0; k < 32 * 32; ++k) {
    const int down = k / 32 - 16;
    const int across = k % 32 - 16;
    std::complex<double> wave;
    for (int i = 0; i < 144; ++i)
      wave += double(filter[i]) *
              std::polar(1.0, std::numbers::pi / 16 * (down * int(i / 12) + across * (i % 12)));
    sum += std::polar(std::norm(wave), 2 * std::atan2(down, across));
  }
  return std::arg(sum) * 90 / std::numbers::pi;
}

// The RMS radius of the squared filter, in pixels.
double spread(std::span<const float> filter) {
  double total = 0;
  double squares = 0;
  std::complex<double> centre;
  for (int i = 0; i < 144; ++i) {
    const std::complex<double> place(int(i / 12), i % 12);
    const double weight = filter[i] * filter[i];
    total += weight;
    centre += weight * place;
    squares += weight * std::norm(place);
  }
  return std::sqrt(squares / total - std::norm(centre / total));
}

void expect_pools_of_local_filters(const TrainedModel& model) {
  const Matrix filters = model.fitted().features();
  std::vector<double> spreads(100);
  std::vector<double> angles(100);
  for (size_t f = 0; f < 100; ++f)
    std::tie(spreads[f], angles[f]) =
        std::pair(spread(filters.view().row(f)), orientation(filters.view().row(f)));
  std::ranges::sort(spreads);
  const Matrix pools = transpose(model.parameters["hierarchy/layer2/weights"]);
  const Matrix cosines = similarities(pools, pools, false);
  std::vector<size_t> distinct;
  double gap = 0;
  for (size_t unit = 0; unit < 100; ++unit) {
    if (cosines[unit][unit] > 0.5 &&
        std::ranges::all_of(distinct, [&](size_t other) { return cosines[unit][other] < 0.95; }))
      distinct.push_back(unit);
    std::multimap<float, double> inputs;
    for (size_t f = 0; f < 100; ++f)
      inputs.emplace(-std::abs(pools[unit][f] * model.parameters["hierarchy/layer1/alpha"][0][f]),
                     angles[f]);
    std::vector<double> strongest;
    for (auto input = inputs.begin(); strongest.size() < 5; ++input)
      strongest.push_back(input->second);
    gap += mean_over_pairs(strongest) / 100;
  }
  fmt::print("spread {:.2f} pixels, {} distinct units, gap {:.1f} degrees\n", spreads[50],
             distinct.size(), gap);
  EXPECT_LT(spreads[50], 2.6);
  EXPECT_GE(distinct.size(), 50);
  EXPECT_LT(gap, 25);
}

TEST_F(Energy, LearnsLocalFiltersAndPoolsThemOnPhotographs) {
  if (public_data().empty())
    GTEST_SKIP() << "the photographs are not here; see docs/architecture.md";
  const std::string data = (public_data() / "photographs").string();
  const auto loss_of = [&](const std::string& name, const std::string& experiment) {
    succeed(fmt::format("helmholtz train {} --data {} --out {}", experiment, data, name));
    return value_of(RunFile(run_file_in(name)).results().at("valid"), "score_matching_loss");
  };
  EXPECT_LT(loss_of("deep", "patches-deep"), loss_of("wide", "patches --hidden 200"));
  expect_pools_of_local_filters(open_trained("deep", Parameters::best));
  const double greedy = loss_of("greedy", "patches-greedy");
  const History history = RunFile("greedy/run.h5").history();
  ASSERT_EQ(history.steps[7], 8000);
  EXPECT_LT(greedy, value_of(history.row(7), "score_matching_loss") - 20);
}

}  // namespace
}  // namespace helmholtz
