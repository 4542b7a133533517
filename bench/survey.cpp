// Every call on inputs that it was not tuned to. None should be slower than the stock SQL.
#include "survey.h"

#include "data.h"

#include <algorithm>
#include <iostream>

namespace restock::bench {
namespace {

enum Input : unsigned {
    text = 1 << 0,
    uuid = 1 << 1,
    wide = 1 << 2,
    toast = 1 << 3,
    skew = 1 << 4,
    tiny = 1 << 5,
    real = 1 << 6,
    one_of_many = 1 << 7,
    spread = 1 << 8,
};
constexpr unsigned shapes = text | uuid | wide | toast | skew | tiny | real;
constexpr int64_t tiny_rows = 100;

// Long rows are fewer, so that each input is some tens of megabytes.
std::vector<std::pair<Input, Star>> inputs()
{
    const auto share = [](int divisor) {
        return std::max(options().rows / divisor, 2 * tiny_rows);
    };
    std::vector<std::pair<Input, Star>> all = {
        {tiny, {tiny_rows}},
        {text, {share(10), Shape::text_keys}},
        {uuid, {share(10), Shape::uuid_keys}},
        {skew, {share(10), Shape::skewed}},
        {wide, {share(100), Shape::wide_rows}},
        {toast, {share(400), Shape::toasted}},
        {one_of_many, {share(100), Shape::integer_keys, Layout::one_of_many}},
        {spread, {share(10), Shape::integer_keys, Layout::spread}}};
    if (has_flights())
        all.emplace_back(real, Star{std::min(options().rows, flight_count), Shape::flights});
    else
        std::cout << "skipped: the survey of the flights, which $DATA does not have\n";
    return all;
}

struct Call {
    Comparison (*comparison)(const Star &star);
    unsigned inputs;
};

constexpr Call calls[] = {
    {capture_comparison, shapes | one_of_many | spread},
    {exchange_comparison, shapes | one_of_many},
    {publish_comparison, shapes | one_of_many | spread},
    {dirty_load_comparison, toast | tiny | real | one_of_many | spread},
    {load_comparison, text | uuid | wide | toast | tiny | real},
    {client_load_comparison, toast | tiny | real},
    {control_file_comparison, uuid | wide | toast | tiny | real},
    {sqlldr_comparison, text | toast | tiny},
    {create_mview_comparison, text | wide | tiny | real | spread},
    {refresh_mview_comparison, shapes | one_of_many | spread},
    {rewrite_comparison, text | wide | tiny | real | spread},
    {join_comparison, uuid | wide | toast | skew | tiny | real},
    {merge_dimension_comparison, text | uuid | wide | toast | tiny | real},
    {bulk_update_comparison, shapes | one_of_many | spread},
    {create_stage_comparison, wide | tiny | one_of_many},
    {partition_for_comparison, tiny | one_of_many},
    {add_partition_comparison, wide | tiny | one_of_many},
    {drop_partition_comparison, tiny | one_of_many},
    {roll_window_comparison, text | wide | toast | tiny | one_of_many},
};

void add_comparisons()
{
    for (const auto &[input, star] : inputs())
        for (const Call &call : calls)
            if ((call.inputs & input) != 0) {
                Comparison comparison = call.comparison(star);
                // A run too small to time anything gains nothing from repetitions.
                comparison.brief = input == tiny && !Star{}.is_small();
                add_to_survey(std::move(comparison));
            }
}

const Feature feature(100, add_comparisons);

} // namespace

void add_to_survey(Comparison comparison)
{
    comparison.name = "survey, " + comparison.name;
    add(std::move(comparison));
}

} // namespace restock::bench
