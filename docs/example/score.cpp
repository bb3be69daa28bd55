// Opens the run that is named on the command line, draws samples from it, and scores them.
#include <helmholtz/helmholtz.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: score RUN");
  const helmholtz::Run run = helmholtz::Run::open(argv[1]);
  const helmholtz::RowMatrix rows = run.sample(3);
  const std::vector<float> scores = run.log_likelihoods(rows, 100);
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    for (std::size_t column = 0; column < rows.columns; ++column)
      std::cout << rows.at(row, column) << ',';
    std::cout << scores[row] << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
