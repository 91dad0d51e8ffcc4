#include "client/octave/tree/headers.h"

#include <cctype>
#include <cstring>
#include <vector>

namespace
{

// Only what is surely outside strings and comments counts.
bool starts_statement(const std::string &code, size_t at)
{
    size_t line = code.rfind('\n', at) + 1;
    std::string before = code.substr(line, at - line);
    size_t last = before.find_last_not_of(" \t");

    return last == std::string::npos ||
           (strchr(",;", before[last]) && before.find_first_of("'\"%#") == std::string::npos);
}

bool starts_string(const std::string &code, size_t at)
{
    auto before = static_cast<unsigned char>(code[at - 1]);

    return code[at] == '"' || (code[at] == '\'' && !isalnum(before) && !strchr("_.)]}'", before));
}

// The commas of the list that opens there, and then its end. None if it does not end on its line.
std::vector<size_t> separators(const std::string &code, size_t open)
{
    std::vector<size_t> found;
    int depth = 0;

    for (size_t at = open; at < code.size() && code[at] != '\n'; at++) {
        if (starts_string(code, at)) {
            at = code.find_first_of({code[at], '\n'}, at + 1);
            if (at == std::string::npos || code[at] == '\n')
                break;
        }
        depth += (strchr("([{", code[at]) != nullptr) - (strchr(")]}", code[at]) != nullptr);
        if (depth == 0 || (depth == 1 && code[at] == ','))
            found.push_back(at);
        if (depth == 0)
            return found;
    }
    return {};
}

void parfor_rewrite(std::string &code, size_t, const std::vector<size_t> &ends)
{
    if (ends.size() == 1)
        code.insert(ends.back(), ", Inf");
}

void spmd_rewrite(std::string &code, size_t open, const std::vector<size_t> &ends)
{
    if (code.find_first_not_of(" \t", open + 1) == ends.back()) {
        code.replace(open, ends.back() + 1 - open, ",");
        return;
    }
    if (code[open + 1] == '{')
        return;
    for (auto end = ends.rbegin(); end != ends.rend(); ++end)
        code.replace(*end, 1, end == ends.rbegin() ? ")})," : "), (");
    code.replace(open, 1, "({(");
}

void each_rewrite(std::string &code, const std::string &keyword, decltype(spmd_rewrite) rewrite)
{
    for (size_t at = 0; (at = code.find(keyword, at)) != std::string::npos; at++) {
        size_t open = code.find_first_not_of(" \t", at + keyword.size());

        if (open == std::string::npos || code[open] != '(' || !starts_statement(code, at))
            continue;

        std::vector<size_t> ends = separators(code, open);

        if (!ends.empty())
            rewrite(code, open, ends);
    }
}

} // namespace

std::string headers_rewrite(std::string code)
{
    each_rewrite(code, "parfor", parfor_rewrite);
    each_rewrite(code, "spmd", spmd_rewrite);
    return code;
}
