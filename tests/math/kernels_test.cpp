#include <numeric>

#include "math/activity.h"
#include "math/bit_product.h"
#include "math/dense.h"
#include "math/energy_units.h"
#include "math/processor.h"
#include "math/rough_product.h"
#include "math/thin_product.h"
#include "math/units.h"
#include "models/optimizer.h"
#include "tests/reference/plain_machine.h"
#include "tests/support/scratch.h"

namespace helmholtz {
namespace {

using reference::log_sigmoid;

constexpr std::array<size_t, 11> kWidths{1, 3, 16, 17, 63, 65, 112, 130, 300, 1100, 2000};

class Kernels : public OnEachInstructionSet {
 protected:
  Matrix normals(size_t rows, size_t cols, float scale = 1) {
    Matrix values(rows, cols);
    stream.fill_normal(values);
    for (float& value : values.view().with_padding()) value *= scale;
    return values;
  }

  // Each row differs from the first of its group in a few places.
  BitMatrix bits(size_t rows, size_t cols, double density, size_t group = 1) {
    BitMatrix states(rows, cols);
    for (size_t r = 0; r < rows; ++r) {
      for (size_t c = 0; c < cols; ++c) {
        set_bit(states[r], c,
                r % group == 0 ? stream.uniform() < density
                               : get_bit(states[r - r % group], c) != (stream.uniform() < 0.02));
      }
    }
    return states;
  }

  Matrix extreme_logits(size_t cols) {
    Matrix logits = normals(1, cols, 4);
    constexpr std::array kExtremes{-200.0F, 1e4F, 0.0F, 88.0F, -1e-20F, -17.0F, 17.0F};
    for (size_t c = 0; c < cols; c += 3) logits[0][c] = kExtremes[c % kExtremes.size()];
    return logits;
  }

  Stream stream{1, Purpose::test_data, 0, 0};
};
INSTANTIATE_TEST_SUITE_P(Each, Kernels, testing::ValuesIn(instruction_sets()));

double plain_logit(ConstView layer, const Word* from, size_t col) {
  double sum = layer[layer.rows - 1][col];
  for (size_t r = 0; r + 1 < layer.rows; ++r) sum += get_bit(from, r) ? layer[r][col] : 0;
  return sum;
}

TEST_P(Kernels, MultiplyBitsByListsDifferencesAndTables) {
  BitProduct product;
  for (const size_t inner : {0, 1, 37, 64, 301}) {
    for (const size_t cols : {1, 17, 130, 300}) {
      for (const auto& [rows, density, group] :
           {std::tuple(3, 0.5, 1), {270, 0.05, 1}, {270, 0.6, 1}, {150, 0.5, 5}, {150, 0.9, 50}}) {
        const Matrix layer = normals(inner + 1, cols);
        const BitMatrix states = bits(rows, inner, density, group);
        Matrix out(rows, cols);
        product.multiply(states, weights_of(ConstView(layer)), bias_of(layer), out, group);
        for (size_t i = 0; i < out.rows() * cols; i += 7) {
          ASSERT_NEAR(out[i / cols][i % cols], plain_logit(layer, states[i / cols], i % cols),
                      1e-4);
        }
      }
    }
  }
}

// The columns' sizes differ by far, and in some all terms have one sign, which makes the largest
// sums that there can be.
TEST_P(Kernels, MultiplyBitsInHalfPrecisionToWithinEachColumnsOwnStep) {
  for (const size_t inner : {33, 256, 700}) {
    for (const size_t cols : {33, 100, 300}) {
      Matrix layer = normals(inner + 1, cols);
      for (size_t i = 0; i < layer.rows() * cols; ++i) {
        float& weight = layer[i / cols][i % cols];
        weight = std::array{0.1F * weight, 0.2F, -0.2F, 1e-9F * weight, 0.0F}[i % cols % 5];
      }
      for (const double density : {0.5, 1.0}) {
        const BitMatrix states = bits(300, inner, density);
        Matrix out(states.rows(), cols);
        ASSERT_TRUE(multiply_by_tables(states, weights_of(ConstView(layer)), bias_of(layer), out,
                                       Precision::half));
        for (size_t i = 0; i < out.rows() * cols; i += 7) {
          const double size = std::array{0.1, 0.2, 0.2, 1e-9, 0.0}[i % cols % 5];
          ASSERT_NEAR(out[i / cols][i % cols], plain_logit(layer, states[i / cols], i % cols),
                      1e-3 * size * double(inner) + 1e-20);
        }
      }
    }
  }
}

TEST_P(Kernels, DoNotRoundAwaySmallWeightsBesideAHugeOneOrHideOneThatIsNoNumber) {
  BitProduct product;
  product.precision = Precision::half;
  Matrix layer = normals(201, 100, 0.1F);
  layer[3][70] = 1e4;
  layer[5][20] = NAN;
  const BitMatrix states = bits(128, 200, 0.5);
  Matrix out(128, 100);
  product.multiply(states, weights_of(ConstView(layer)), bias_of(layer), out);
  for (size_t r = 0; r < out.rows(); ++r) {
    EXPECT_NEAR(out[r][70], plain_logit(layer, states[r], 70), get_bit(states[r], 3) ? 0.05 : 1e-4);
    EXPECT_EQ(std::isnan(out[r][20]), get_bit(states[r], 5));
  }
}

// Rows and columns differ in size by far, and one of each is a single spike.
TEST_P(Kernels, MultiplyRoughlyToWithinTheLengthsOfRowAndColumn) {
  for (const auto& [rows, inner, cols] :
       {std::array<size_t, 3>{50, 100, 49}, {129, 49, 300}, {64, 1100, 100}}) {
    Matrix a = normals(rows, inner);
    Matrix b = normals(inner, cols);
    for (size_t k = 0; k < inner; ++k) {
      a[1][k] *= 1e6F;
      b[k][2] *= 1e-6F;
      a[3][k] = b[k][3] = k == 40 ? -5 : 0;
      b[k][4] = a[4][k];
      a[5][k] = 0;
    }
    const Matrix a_flipped = transpose(a);
    const Matrix b_flipped = transpose(b);
    for (const Operand& first : {Operand(a), transposed(a_flipped)}) {
      for (const Operand& second : {Operand(b), transposed(b_flipped)}) {
        Matrix out(rows, cols);
        multiply_roughly(first, second, out, 3);
        multiply_roughly(first, second, out, -1, 0.5);
        for (size_t i = 0; i < rows * cols; ++i) {
          const std::span<const float> row = a.view().row(i / cols);
          const std::span<const float> column = b_flipped.view().row(i % cols);
          ASSERT_NEAR(2 * out[i / cols][i % cols],
                      std::inner_product(row.begin(), row.end(), column.begin(), 0.0),
                      1e-4 * length_of(row) * length_of(column));
        }
      }
    }
  }
}

TEST_P(Kernels, GiveLogProbabilitiesAndErrorsAtExtremeLogits) {
  for (const size_t width : kWidths) {
    const Matrix logits = extreme_logits(width);
    const BitMatrix states = bits(2, width, 0.5);
    std::array<double, 2> found{};
    log_probabilities(logits, states, found);
    Matrix errors(1, width);
    Matrix shared(1, width);
    constexpr std::array<uint32_t, 1> kRows{0};
    find_deltas(logits, states.view().slice(1, 1), std::array{0.5F}, kRows, errors);
    find_deltas(logits, states, std::array{0.0F, 0.5F}, kRows, shared);
    double expected = 0;
    for (size_t c = 0; c < width; ++c) {
      const double sign = get_bit(states[1], c) ? 1 : -1;
      expected += log_sigmoid(sign * logits[0][c]);
      const double error = 0.5 * sign * std::exp(log_sigmoid(-sign * logits[0][c]));
      ASSERT_NEAR(errors[0][c], error, 5e-6 * std::abs(error) + 1e-29);
      ASSERT_NEAR(shared[0][c], error, 5e-6 * std::abs(error) + 1e-29);
    }
    EXPECT_NEAR(found[1], expected, 2e-6 * std::abs(expected) + 1e-5);
    for (size_t c = width; c < padded(width); ++c)
      ASSERT_EQ(std::abs(errors[0][c]) + std::abs(shared[0][c]), 0);
  }
}

TEST_P(Kernels, GiveLogProbabilitiesWhereEveryUnitIsATossUp) {
  for (const size_t width : kWidths) {
    std::array<double, 5> found{};
    log_probabilities(Matrix(5, width), bits(5, width, 0.5), found);
    EXPECT_THAT(found, testing::Each(testing::DoubleNear(-std::log(2) * double(width), 1e-3)));
  }
}

// The less likely state is drawn when the uniform number is under its probability.
bool plain_draw(double logit, double uniform) {
  return (logit > 0) != (uniform < std::exp(log_sigmoid(-std::abs(logit))));
}

TEST_P(Kernels, DrawStatesAndKnowTheirProbability) {
  for (const size_t width : kWidths) {
    const Matrix logits = extreme_logits(width);
    Matrix uniforms(19, width);
    stream.fill_uniform(uniforms.view().with_padding());
    BitMatrix states(19, width);
    std::array<double, 19> found{};
    draw_states(logits, uniforms, states, found);
    for (size_t r = 0; r < found.size(); ++r) {
      double expected = 0;
      for (size_t c = 0; c < words_for(width) * kWordBits; ++c) {
        ASSERT_EQ(get_bit(states[r], c), c < width && plain_draw(logits[0][c], uniforms[r][c]));
        if (c < width)
          expected += log_sigmoid(get_bit(states[r], c) ? logits[0][c] : -logits[0][c]);
      }
      EXPECT_NEAR(found[r], expected, 1e-4);
    }
  }
}

TEST_P(Kernels, DrawAndLearnOnline) {
  for (const size_t inner : {0, 5, 70}) {
    for (const size_t width : kWidths) {
      Matrix layer = normals(inner + 1, width);
      const Matrix before = layer;
      Activity from(inner);
      Activity to(width);
      for (size_t r = 0; r < inner; r += 2) set_bit(from.bits.data(), r);
      list_active_units(from);
      Floats uniforms(padded(width));
      stream.fill_uniform(uniforms);
      draw_activity(layer, from, uniforms.data(), to);
      apply_delta_rule(layer, from, to, 0.1F);
      std::vector<uint32_t> active;
      for (size_t c = 0; c < padded(width); ++c) {
        const double logit = plain_logit(before, from.bits.data(), c);
        const bool on = c < width && plain_draw(logit, uniforms[c]);
        if (on) active.push_back(c);
        const double change = c < width ? 0.1 * (double(on) - std::exp(log_sigmoid(logit))) : 0;
        for (size_t r = 0; r <= inner; ++r)
          ASSERT_NEAR(layer[r][c] - before[r][c], r % 2 == 0 || r == inner ? change : 0, 1e-6);
      }
      to.rows.resize(to.count);
      EXPECT_EQ(to.rows, active);
    }
  }
}

TEST_P(Kernels, FollowTheTextbookOptimizers) {
  for (const Optimizer kind : {Optimizer::sgd, Optimizer::momentum, Optimizer::adam}) {
    const OptimizerSettings settings{
        .kind = kind, .momentum = 0.9, .weight_decay = 0.5, .lasso = 0.1};
    Floats values(3 * kLine);
    values[0] = 2;
    double plain = 2;
    double first = 0;
    double second = 0;
    for (int step = 1; step <= 30; ++step) {
      const Matrix slope = normals(1, 1);
      const double g = *slope[0];
      apply_update(with_penalties(plan_update(settings, 0.01, step - 1), settings, 0.01),
                   {values.data(), 1, 1, kLine}, slope, kLine);
      first = 0.9 * first + (kind == Optimizer::adam ? 0.1 : 1) * g;
      second = 0.999 * second + 0.001 * g * g;
      double direction = kind == Optimizer::sgd ? g : first;
      if (kind == Optimizer::adam)
        direction /= (1 - std::pow(0.9, step)) * std::sqrt(second / (1 - std::pow(0.999, step)));
      plain = 0.995 * plain + 0.01 * direction - 0.001;
    }
    EXPECT_NEAR(values[0], plain, 1e-4);
    EXPECT_EQ(values[1], 0);
  }
}

TEST_P(Kernels, MultiplyDenseMatricesOfAnySizeAndOrder) {
  for (const auto& [rows, inner, cols] : {std::tuple(1, 1, 1),
                                          {1, 37, 70},
                                          {7, 1, 18},
                                          {255, 100, 101},
                                          {43, 300, 290},
                                          {260, 257, 270}}) {
    const Matrix a = normals(rows, inner);
    const Matrix b = normals(inner, cols);
    Operand packed = b;
    const Floats panels = pack_panels(transposed(transpose(b)));
    packed.panels = panels;
    for (const Matrix& out :
         {product(a, b), product(a, packed), product(transposed(transpose(a)), b),
          product(a, transposed(transpose(b)))}) {
      for (size_t r = 0; r < out.rows(); ++r) {
        for (size_t c = r % 5; c < out.cols(); c += 5) {
          double expected = 0;
          for (size_t k = 0; k < a.cols(); ++k) expected += double(a[r][k]) * b[k][c];
          ASSERT_NEAR(out[r][c], expected, 1e-4);
        }
        for (size_t c = cols; c < padded(cols); ++c) ASSERT_EQ(out[r][c], 0);
      }
    }
  }
}

TEST_P(Kernels, ProjectOntoTheConstraints) {
  const Matrix before = normals(30, 19);
  Matrix summed = before;
  Matrix capped = before;
  cap_column_sums(summed, 3);
  cap_column_norms(capped, 5);
  for (size_t c = 0; c < before.cols(); ++c) {
    const std::vector<float> column = without_padding(transpose(before).view().slice(c, 1));
    const auto excess = [&](double level) {
      return std::accumulate(column.begin(), column.end(), -3.0,
                             [&](double sum, float w) { return sum + std::max(w - level, 0.0); });
    };
    double level = 0;  // by bisection
    for (int halving = 0; halving < 40; ++halving)
      level += excess(level + std::ldexp(8, -halving)) > 0 ? std::ldexp(8, -halving) : 0;
    const double norm =
        std::sqrt(std::inner_product(column.begin(), column.end(), column.begin(), 0.0));
    for (size_t r = 0; r < before.rows(); ++r) {
      ASSERT_NEAR(summed[r][c], std::max(column[r] - level, 0.0), 1e-5);
      ASSERT_NEAR(capped[r][c], column[r] * std::min(1.0, 5 / norm), 1e-5);
    }
  }
}

TEST_P(Kernels, TransposeBits) {
  const BitMatrix states = bits(131, 70, 0.5);
  BitMatrix turned;
  transpose(states, turned);
  for (size_t i = 0; i < size_t{131} * 70; ++i)
    ASSERT_EQ(get_bit(turned[i % 70], i / 70), get_bit(states[i / 70], i % 70));
}

}  // namespace
}  // namespace helmholtz
