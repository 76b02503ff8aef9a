# What people put in each slot of an example, in plain words. Written by a language model.
TABLE: >-
  order lines, support tickets, purchase orders, bank accounts, loan applications, insurance claims,
  policy holders, patient visits, lab results, hospital beds, prescriptions, appointments, students,
  course enrolments, exam results, class schedules, flights, seat bookings, hotel rooms, guest
  stays, meter readings, power outages, work orders, spare parts, machine logs, quality checks,
  delivery routes, drivers, vehicles, fuel cards, stock counts, store sales, price lists, gift
  cards, loyalty members, shopping carts, product reviews, suppliers, contracts, leases, tenants,
  rent payments, property listings, job postings, candidates, time sheets, pay slips, leave
  requests, expense reports, journal entries, cost centres, budget lines, exchange rates, tax
  returns, trades, card transactions, fraud alerts, credit notes, donors, donations, grants,
  volunteers, court cases, building permits, crop yields, weather stations, soil samples, menu
  items, recipes, table reservations, game sessions, player scores, match results, ticket sales, ad
  clicks, email campaigns, web sessions, search terms, app installs, call records, data plans,
  network faults, articles, play history, customer notes, customer contacts, active users, daily
  active users, first orders, source systems, data sources, report runs, status history, status
  updates, account owners, account types, change requests, access logs, user roles, feature flags,
  test results, release notes, incident reports, service calls, open positions, daily sales summary,
  monthly cost report, customer master data, sales by region, bill of materials, chart of accounts,
  point of sale, purchase order lines, late fees, drop shipments, name changes, date dimension,
  library loans, cargo manifests, clinical trial sites
COLUMN: >-
  shipping cost, date of birth, active flag, first name, last name, middle name, full name, display
  name, company name, file name, brand name, legal name, short name, report name, source name, owner
  name, customer name, plan name, start date, end date, due date, hire date, close date, birth date,
  expiry date, renewal date, posting date, value date, report date, release date, admission date,
  discharge date, first order date, last payment date, date added, date of service, date of loss,
  effective date, change date, account type, payment type, customer type, data type, source type,
  report type, room type, fuel type, blood type, contract type, cost type, claim type, device type,
  type code, type of cover, status, order status, claim status, marital status, payment status,
  approval status, status code, status reason, status date, previous status, current status, test
  status, owner, account owner, deal owner, data owner, owner email, owner id, record owner, risk
  owner, source, lead source, data source, traffic source, source system, source file, source of
  funds, referral source, active, is active, active since, active days, last active, active users,
  active ingredient, cost, unit cost, total cost, labour cost, cost centre, cost per click, cost of
  goods, landed cost, repair cost, average cost, first seen, first login, first touch, first
  response time, first visit, data usage, data allowance, raw data, data region, report id, report
  period, reported by, customer id, customer number, customer since, customer tier, customer rating,
  customer reference, name, type, date, amount, balance, notes, title, grade, score, weight, height,
  colour, region, priority, quantity, discount, salary, premium, dosage, mileage, rating, comment,
  description, category, language, currency, version, margin, deposit, postcode, email address,
  phone number, home address, billing city, country of origin, place of birth, job title, line
  manager, notice period, hourly rate, hours worked, net pay, gross amount, tax code, interest rate,
  credit limit, opening balance, sort code, card number, late fee, risk score, policy number, sum
  insured, heart rate, length of stay, ward number, test result, pass mark, year group, seat number,
  gate number, arrival time, check in time, drop off time, number of guests, nightly rate, floor
  area, monthly rent, meter number, peak demand, batch number, serial number, shelf life, reorder
  point, units sold, on hand, lead time, list price, sale price, pack size, tracking number,
  delivery window, proof of delivery, return code, reason for leaving, created by, updated at,
  approved by, assigned to, deleted flag, last modified, valid from, valid to, page title, session
  length, bounce rate, open rate, click count, search term, user agent, time zone, opt in, error
  message, retry count, run time, row count, table number, model year, model number, key contact,
  join date, hold reason, change reason, next step, next review date, release version, service
  level, time to resolve, free text, long description, call duration, signal strength, wind speed,
  field size, harvest year, gift aid, case number, share price, market value, days overdue, required
  by, safety stock, payment terms
NAME: >-
  label, title, state, kind, category, amount, total, price, cost, fee, notes, comment, summary,
  region, country, city, area, zone, channel, source, origin, destination, owner, manager, contact,
  mobile, email, surname, nickname, name, type, status, date, day, month, year, created, updated,
  started, ended, active, archived, verified, enabled, priority, rank, score, rating, level, tier,
  grade, stage, phase, code, reference, number, quantity, units, weight, length, size, colour,
  brand, vendor, client, member, balance, margin, revenue, spend, budget, currency, reason, outcome,
  duration, location, version, details, language, deadline
PERSON: >-
  amara, ben, carlos, deepa, elif, farid, grace, hiro, ingrid, jamal, kate, luis, mei, noor, olga,
  pavel, quinn, rosa, sam, tariq, will, mark, anna kowalski, david chen, fatima khan, james okafor,
  sofia rossi, liam murphy, yuki tanaka, nadia haddad, peter van dijk, ravi menon, emma larsen,
  grace hill, jose garcia, mary ann lee, growth team, data platform, finance, marketing, legal,
  analytics engineering, customer success, revenue operations, data governance, billing team, risk
  team, people ops, supply chain, claims team, platform team, product analytics, business
  intelligence, customer data team, reporting team, security, clinical data team, sales ops, core
  data, machine learning team
TAG: >-
  pii, sensitive, confidential, restricted, public, internal, certified, verified, gold, silver,
  bronze, legacy, critical, experimental, draft, archived, finance, marketing, gdpr, hipaa, pci,
  sox, tier one, high priority, needs review, do not use, customer data, personal data, source of
  truth, active, raw, core, daily, real time, under review, legal hold, cost report, third party,
  internal use only, master data
TEXT: >-
  refunds, churn, revenue, payroll, inventory, complaints, discounts, commissions, overtime,
  attendance, emissions, royalties, warranties, chargebacks, donations, readmissions, occupancy,
  downtime, headcount, referrals, renewals, cancellations, bookings, margin, retention, arrears,
  allergies, tuition, mileage, rainfall, logistics, procurement, compliance, underwriting,
  marketing, finance, utilisation, backlog, shrinkage, turnover, active customer, active user,
  customer churn, customer feedback, customer addresses, customer satisfaction, new customer, lapsed
  customer, shipping costs, labour costs, acquisition cost, cost savings, storage cost, first
  purchase, first contact, delivery dates, renewal dates, due dates, start dates, product names,
  supplier names, payment types, account types, order status, claim status, employment status,
  account owners, property owners, lead sources, traffic sources, energy sources, data usage, data
  retention, sensor data, location data, survey data, expense reports, credit reports, damage
  reports, gross margin, net revenue, run rate, burn rate, conversion rate, qualified lead, sales
  pipeline, open tickets, late payments, failed payments, bad debt, cash flow, exchange rates, loss
  ratio, bed occupancy, waiting times, test scores, drop outs, flight delays, lost baggage, fuel
  consumption, stock levels, safety incidents, sick leave, staff training, price changes, plan
  changes, free trials, email opens, ad spend, page views, search history, call volumes, dropped
  calls, crop prices, water quality, food waste, rental income, loan defaults, fraud cases, working
  capital, market share, service level, tax withheld, gift vouchers, store footfall, marketing
  consent, contact details, bank details, medical history, vehicle repairs, customer lifetime value,
  monthly active users, daily active players, annual recurring revenue, average order value, net
  promoter score, cost per lead, cost of sales, cost to serve, first response time, first time
  buyers, first pass yield, date of purchase, time to hire, time to value, days sales outstanding,
  length of stay, on time delivery, out of stock, return on investment, source of income, proof of
  address, customer support calls, customer credit limits, customer sign ups, active loan balances,
  sales by store, revenue per room, orders per day, spend by supplier, claims by type, tickets by
  status, year end report, data quality scores, mobile data charges, home owner details, change of
  address, name change requests, late delivery penalties, unpaid parking fines, student loan
  repayments, machine repair history, peak energy demand, total contract value, same store sales,
  click through rate, assets under management, earned premium, billable hours, empty seats, school
  meals, blood pressure readings, container weights, net new accounts, trial to paid, weekly sales
  totals, repeat purchase rate, employee home addresses, insurance expiry dates, top selling items,
  customer visit notes, first class fares, active service contracts, data centre costs, report
  delivery times, source country, owner occupied homes, status updates, trading names, cover type,
  people paid, a contract comes up for renewal, a customer cancelled, an order was shipped, a
  patient was discharged, someone logged in, users signed up, a payment failed, the parcel arrived,
  a claim was settled, staff left, a ticket was closed, students passed, a flight was delayed,
  guests checked out, a machine broke down, the price changed, a loan is overdue, customers
  complained, an invoice is due, a trial ends, members renewed, a driver was late, stock ran out,
  the rent was paid, a lease expires, people clicked, an account became active, a customer first
  ordered, the status changed, a report was filed, a delivery cost, suppliers charge us, we spent on
  ads, each store sold, an employee was hired, a refund was issued, donors gave, a meter was read,
  someone opted out, a deal was won, visitors came from, an item was returned, a card was declined,
  players dropped out, the owner changed, a shift starts, a permit was granted, buyers live, a
  subscription was paused
