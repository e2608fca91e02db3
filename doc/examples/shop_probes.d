provider shop {
	probe sold(const char *clerk, int price);
};
