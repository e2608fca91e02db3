// Takes g++ -O2 several seconds: the standard library's heavier templates, at many types.
#include <algorithm>
#include <map>
#include <regex>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

#ifndef TYPES
#define TYPES 6
#endif

template <int N> struct Item {
	std::string name;
	long weight[N];
};

template <int N> std::string summarise(const std::string &text)
{
	std::regex word("([a-z]+)=([0-9]+)");
	std::unordered_map<std::string, Item<N>> seen;
	std::map<long, std::vector<Item<N>>> groups;
	std::ostringstream out;

	for (std::sregex_iterator at(text.begin(), text.end(), word), end; at != end; ++at)
		seen[(*at)[1]] = { (*at)[1], { std::stol((*at)[2]) } };
	for (const auto &entry : seen)
		groups[entry.second.weight[0] % N].push_back(entry.second);
	for (auto &group : groups) {
		std::stable_sort(group.second.begin(), group.second.end(),
				 [](const auto &a, const auto &b) { return a.name < b.name; });
		out << group.first << ':' << group.second.front().name << '\n';
	}
	if constexpr (N > 1)
		out << summarise<N - 1>(text);
	return out.str();
}

std::string summarise_all(const std::string &text)
{
	return summarise<TYPES>(text);
}
