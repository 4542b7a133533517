#include "core/csv.h"
#include "../support/records.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace restock::core {
namespace {

using test::SplitRecord;
using Row = std::vector<std::optional<std::string>>;

std::vector<SplitRecord> split(const CsvDialect &dialect, int fields, std::string_view file,
                               size_t piece = 1 << 20, char junk = '\0')
{
    CsvFormat format(dialect);
    format.expect_fields(fields);
    return test::split_all(format, file, piece, junk);
}

std::string any_text(const std::string &letters)
{
    return *rc::gen::container<std::string>(rc::gen::elementOf(letters));
}

std::string written(const std::optional<std::string> &value, const CsvDialect &dialect)
{
    if (!value)
        return std::string(dialect.null_string);
    if (*value != dialect.null_string && value->find_first_of(",|\"\r\n") == std::string::npos &&
        *rc::gen::arbitrary<bool>())
        return *value;
    std::string quoted = "\"";
    for (const char c : *value)
        quoted.append(c == '"' ? 2 : 1, c);
    return quoted + '"';
}

RC_GTEST_PROP(Csv, ReadsWhatWasWritten, ())
{
    const CsvDialect dialect{*rc::gen::element<std::string_view>(",", "|,"), '"',
                             *rc::gen::element<std::string_view>("", "N")};
    const std::string newline = *rc::gen::element<std::string>("\n", "\r\n", "\r");
    const int fields = *rc::gen::inRange(1, 6);
    std::vector<Row> rows(*rc::gen::inRange(1, 30));
    std::string file;
    for (Row &row : rows) {
        // The first field keeps the row from being blank.
        file += (file.empty() ? "" : newline) + row.emplace_back("x").value();
        while (std::ssize(row) < fields) {
            row.push_back(*rc::gen::arbitrary<bool>() ? std::optional(any_text("aN ,|\"\r\n"))
                                                      : std::nullopt);
            file += std::string(dialect.delimiter) + written(row.back(), dialect);
        }
        file += *rc::gen::arbitrary<bool>() ? dialect.delimiter : "";
    }

    std::vector<Row> found;
    for (const SplitRecord &record : split(dialect, fields, file, *rc::gen::inRange(1, 500)))
        found.push_back(record.fields);
    RC_ASSERT(found == rows);
}

RC_GTEST_PROP(Csv, AccountsForEveryByteAndLine, ())
{
    const std::string file = "x\n" + any_text("aa ,,\"\r\n\n");
    std::string joined;
    for (const SplitRecord &record : split({}, *rc::gen::inRange(1, 4), file)) {
        RC_ASSERT(record.line == 1 + std::count(joined.begin(), joined.end(), '\n'));
        joined += record.bytes;
    }
    RC_ASSERT(joined == file);
}

RC_GTEST_PROP(Csv, NeitherTheQuickScannerNorThePiecesChangeTheAnswer, ())
{
    const std::string file = any_text("aaa ,,\"\r\n");
    const int fields = *rc::gen::inRange(1, 4);
    CsvDialect slow;
    slow.character_length = [](int, const char *) { return 1; };
    RC_ASSERT(split({}, fields, file, *rc::gen::inRange(1, 200),
                    *rc::gen::element('"', ',', '\n')) == split(slow, fields, file));
}

TEST(Csv, GoesOnAtTheNextLineAfterABadQuote)
{
    const std::vector<SplitRecord> records = split({}, 2, "1,\"a\n2,b\n3,\"c\"\n");
    ASSERT_EQ(records.size(), 3U);
    EXPECT_EQ(records[0].fault, "A quoted field is not closed.");
    EXPECT_EQ(records[1].fields, (Row{"2", "b"}));
    EXPECT_EQ(records[2].fields, (Row{"3", "c"}));
}

TEST(Csv, KeepsNoStrayLineFeedWhereLinesEndInCarriageReturns)
{
    const std::vector<SplitRecord> records = split({}, 2, "1,a\r2,b\r\n3,c\r4,d\n");
    ASSERT_EQ(records.size(), 4U);
    EXPECT_EQ(records[2].fault,
              "The file's lines end in CR, but this record has a LF outside quotes.");
    EXPECT_EQ(records[3].fields, (Row{"4", "d"}));
}

TEST(Csv, RejectsAWholeRecordWithAWrongCount)
{
    const std::vector<SplitRecord> records = split({}, 2, "1,\"a\n2,b\n\",c\n3,d");
    ASSERT_EQ(records.size(), 2U);
    EXPECT_EQ(records[0].fault, "The record has 3 fields instead of 2.");
    EXPECT_EQ(records[1].line, 4);
}

} // namespace
} // namespace restock::core
